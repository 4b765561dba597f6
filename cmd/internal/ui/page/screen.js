// As much of a terminal as it takes to show lines that are redrawn: carriage return,
// backspace, and the codes that erase or move the cursor. Other codes, such as colours, are dropped.

const MOST_CHARACTERS = 128 << 10;
const MOST_COLUMNS = 1000; // Of blanks that a code can skip.
const LONGEST_CODE = 2048;
const TOKEN = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-Z\\^-~]|[^]/gu;
const UNFINISHED_CODE = /\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$/;

// A line has a character and a stream for each column. Whoever draws it clears changed.
const newLine = () => ({ characters: [], stderr: [], changed: true });

export class Screen {
  lines = [newLine()];
  row = 0;
  column = 0;
  cut = false; // Some of the start has been dropped.
  unfinished = ["", ""]; // For each stream, a code whose end is still to come.

  get isBlank() {
    return this.lines.length === 1 && !this.lines[0].characters.length;
  }

  write(more, stderr) {
    const text = this.unfinished[+stderr] + more;
    const rest = UNFINISHED_CODE.exec(text.slice(-LONGEST_CODE))?.[0] ?? "";
    this.unfinished[+stderr] = rest;
    for (const [token, argument, command] of text.slice(0, text.length - rest.length).matchAll(TOKEN)) {
      if (command) this.obey(command, parseInt(argument, 10) || 0);
      else if (token === "\n") this.startRow(this.row + 1);
      else if (token === "\r") this.column = 0;
      else if (token === "\b") this.column = Math.max(this.column - 1, 0);
      else if (token === "\t" || token >= " ") this.put(token, stderr);
    }
  }

  put(character, stderr) {
    const line = this.lines[this.row];
    while (line.characters.length < this.column) line.characters.push(" ");
    line.characters[this.column] = character;
    line.stderr[this.column] = stderr;
    line.changed = true;
    this.column++;
  }

  startRow(row) {
    if (row === this.lines.length) {
      this.lines.at(-1).changed = true; // It now ends in a line break.
      this.lines.push(newLine());
    }
    this.moveTo(row, 0);
  }

  moveTo(row, column) {
    this.row = Math.min(Math.max(row, 0), this.lines.length - 1);
    this.column = Math.min(Math.max(column, 0), Math.max(this.lines[this.row].characters.length, MOST_COLUMNS));
  }

  obey(command, n) {
    const { row, column } = this;
    const by = Math.max(n, 1);
    switch (command) {
      case "A": return this.moveTo(row - by, column);
      case "B": return this.moveTo(row + by, column);
      case "C": return this.moveTo(row, column + by);
      case "D": return this.moveTo(row, column - by);
      case "E": return this.moveTo(row + by, 0);
      case "F": return this.moveTo(row - by, 0);
      case "G": return this.moveTo(row, by - 1);
      case "K": return this.eraseInLine(n);
      case "J": return n === 0 && this.eraseBelow();
    }
  }

  eraseInLine(part) {
    const line = this.lines[this.row];
    if (part === 0) line.characters.splice(this.column);
    else if (part === 1) line.characters.fill(" ", 0, this.column + 1);
    else line.characters = [];
    line.changed = true;
  }

  eraseBelow() {
    this.eraseInLine(0);
    this.lines.splice(this.row + 1);
  }

  // trim drops the oldest text, once there is too much.
  trim() {
    let excess = this.lines.reduce((sum, line) => sum + line.characters.length + 1, -MOST_CHARACTERS);
    if (excess <= 0) return;
    this.cut = true;
    let dropped = 0;
    while (excess > this.lines[dropped].characters.length) excess -= this.lines[dropped++].characters.length + 1;
    this.lines.splice(0, dropped);
    const [first] = this.lines;
    first.characters.splice(0, excess);
    first.stderr.splice(0, excess);
    first.changed = true;
    this.moveTo(this.row - dropped, this.row === dropped ? this.column - excess : this.column);
  }
}

// runsOf splits a line where its stream changes.
export function runsOf({ characters, stderr }) {
  const runs = [];
  characters.forEach((character, i) => {
    if (runs.at(-1)?.stderr !== !!stderr[i]) runs.push({ text: "", stderr: !!stderr[i] });
    runs.at(-1).text += character;
  });
  return runs;
}

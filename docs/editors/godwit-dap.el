;;; godwit-dap.el --- Godwit's debugger for dap-mode  -*- lexical-binding: t -*-

;; Load this file, and then use M-x dap-debug in a .gw file.

(require 'dap-mode)

(dap-register-debug-provider
 "godwit"
 (lambda (configuration)
   (let ((program (or (plist-get configuration :program) (buffer-file-name))))
     (append configuration
             (list :dap-server-path '("godwit" "dap") :program program :cwd (file-name-directory (expand-file-name program)))))))

(dap-register-debug-template "Godwit: this file" (list :type "godwit" :request "launch" :name "Godwit"))

;; dap-mode has no commands of its own that go backwards.

(defun godwit-step-back ()
  "Go back to the last statement."
  (interactive)
  (dap--step "stepBack" (dap--cur-session-or-die)))

(defun godwit-reverse-continue ()
  "Go back to the last breakpoint."
  (interactive)
  (dap--step "reverseContinue" (dap--cur-session-or-die)))

(provide 'godwit-dap)

/* halo.gw with MPI. Its arguments are the steps, the passes, and 1 to swap. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 1000 };

int main(int argc, char **argv) {
    static double row[CELLS], received[CELLS];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc != 4) MPI_Abort(MPI_COMM_WORLD, 2);
    int steps = atoi(argv[1]), passes = atoi(argv[2]), swap = atoi(argv[3]);
    const double *halo = swap ? received : row;
    for (int i = 0; i < CELLS; i++) row[i] = rank + i % 7;

    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int step = 0; step < steps; step++) {
        if (swap)
            MPI_Sendrecv(row, CELLS, MPI_DOUBLE, 1 - rank, 0, received, CELLS, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        double x = 0;
        for (int pass = 0; pass < passes; pass++)
            for (int i = 0; i < CELLS; i++) x = x * 0.999 + halo[i];
        row[step % CELLS] = x * 0.001;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = MPI_Wtime() - began, total = 0;

    for (int i = 0; i < CELLS; i++) total += row[i];
    if (rank == 0) printf("%.9f %.17g\n", seconds, total);
    return MPI_Finalize();
}

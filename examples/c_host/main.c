/* Calls kernels from C:  c_host DEVICE [PLUGIN]
 *
 *   cc -std=c11 main.c $(pkg-config --cflags --libs pdplug) -o c_host
 */
#include <pdplug/pdplug.h>

#include <stdio.h>
#include <stdlib.h>

static void check(const PD_Status* status) {
  if (*status == C_SUCCESS) return;
  fprintf(stderr, "error: %s\n", PD_GetLastErrorMessage());
  exit(1);
}

int main(int argc, char** argv) {
  PD_Status status = C_SUCCESS;
  if (argc > 2) PD_LoadPlugin(argv[2], &status);
  check(&status);
  PD_Place* device = PD_GetPlace(argc > 1 ? argv[1] : "sim:0", &status);
  check(&status);

  /* A tensor on our own array, and a copy of it on the device. */
  float values[] = {1, 2, 3, 4, 5, 6};
  const int64_t dims[] = {2, 3};
  PD_Tensor* host =
      PD_NewTensorFromMemory(NULL, PD_DTYPE_FLOAT32, 2, dims, NULL, values, 0, NULL, NULL, &status);
  check(&status);
  PD_Tensor* x =
      PD_NewTensorTo(host, device, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, PD_TO_COPY, &status);
  check(&status);

  /* Call by name. A blank output receives the result. */
  PD_Tensor* sum = PD_NewTensor();
  PD_CallOp("add", NULL, (PD_Tensor*[]){x, x}, 2, NULL, 0, &sum, 1, &status);
  check(&status);

  /* Bind once and call many times, in place. */
  PD_BoundOp* add = PD_NewBoundOp("add", device, PD_DTYPE_FLOAT32, NULL, 0, &status);
  check(&status);
  for (int i = 0; i < 8; ++i) {
    PD_BoundOpCall(add, (PD_Tensor*[]){sum, x}, 2, &sum, 1, &status);
    check(&status);
  }

  /* The copy back waits for the device. */
  PD_TensorCopy(host, sum, 0, &status);
  check(&status);
  printf("10 * x on %s:", PD_PlaceGetName(device));
  for (int i = 0; i < 6; ++i) printf(" %g", values[i]);
  printf("\n");

  PD_DeleteBoundOp(add);
  PD_DeleteTensor(sum);
  PD_DeleteTensor(x);
  PD_DeleteTensor(host);
  return 0;
}

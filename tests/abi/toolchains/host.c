/* host DEVICE...  prints how each device fails, then doubles a number on each in turn. */
#include <pdplug/pdplug.h>

#include <stdio.h>

static PD_Status status;

static void report(const char* device, const char* what, int count) {
  printf("%s %s %d: %s\n", device, what, count,
         status == C_SUCCESS ? "" : PD_GetLastErrorMessage());
}

static PD_Tensor* to(const PD_Tensor* tensor, const char* device) {
  PD_Place* place = PD_GetPlace(device, &status);
  if (!place) return NULL;
  return PD_NewTensorTo(tensor, place, PD_DTYPE_UNDEFINED, PD_FORMAT_PRESERVE, 0, &status);
}

static PD_Tensor* ones(int64_t count) {
  const PD_Attr attrs[] = {{"shape", PD_VALUE_INT, 0, {.i = count}},
                           {"value", PD_VALUE_INT, 0, {.i = 1}}};
  PD_Tensor* result = PD_NewTensor();
  PD_CallOp("full", NULL, NULL, 0, attrs, 2, &result, 1, &status);
  return result;
}

static PD_Tensor* doubled(PD_Tensor* x) {
  PD_Tensor* sum = PD_NewTensor();
  PD_CallOp("add", NULL, (PD_Tensor*[]){x, x}, 2, NULL, 0, &sum, 1, &status);
  return sum;
}

int main(int argc, char** argv) {
  PD_Tensor* number = ones(1);
  for (int i = 1; i < argc && status == C_SUCCESS; ++i) PD_GetPlace(argv[i], &status);
  for (int i = 1; i < argc; ++i) {
    for (int count = 101; count <= 109; ++count) {
      PD_Tensor* x = to(ones(count), argv[i]);
      doubled(x);
      report(argv[i], "kernel", count);
      to(x, "cpu");
      report(argv[i], "download", count);
    }
    number = doubled(to(number, argv[i]));
  }
  const float* result = PD_TensorGetDataPointer(to(number, "cpu"), &status);
  if (result) printf("result: %.0f\n", *result);
  return !result;
}

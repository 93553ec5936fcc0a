// Each thread's current GPU.
//
// A thread with no context counts as being on GPU 0, so after a call on another GPU the host sets 0
// again. cudaSetDevice would then make a context there, which takes memory on a GPU that the
// program may never use. So until the plugin uses GPU 0, setting it only gives the thread back the
// context that it had, which may be none.
#pragma once

namespace pd::cuda {

int current_device();
void set_current_device(int id);

// Call this before any work on the GPU.
void start_using_device(int id);

}  // namespace pd::cuda

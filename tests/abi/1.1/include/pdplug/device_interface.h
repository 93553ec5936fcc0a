/* The table of callbacks through which a host drives a device. Its layout is Paddle 3.3's.
 *
 * A callback may be called from any thread, and from several at once. It returns C_SUCCESS, or
 * calls PD_SetError and returns a failure. `device` is borrowed for the call. A device needs only
 * device_memory_allocate, device_memory_deallocate, memory_copy_h2d and memory_copy_d2h. With
 * create_stream it also needs destroy_stream, synchronize_stream, synchronize_device, and the four
 * callbacks that create, record, synchronize and destroy an event.
 */
#ifndef PDPLUG_DEVICE_INTERFACE_H
#define PDPLUG_DEVICE_INTERFACE_H

#include <pdplug/data_type.h>

PD_DETAIL_BEGIN_C

typedef struct C_Device_st {
  int id;
}* C_Device;

/* The plugin defines these structs, or casts its driver's own handles to them. */
typedef struct C_Stream_st* C_Stream;
typedef struct C_Event_st* C_Event;
typedef C_Stream PD_Stream;
typedef C_Event PD_Event;

typedef void (*C_Callback)(C_Device device, C_Stream stream, void* user_data, C_Status* status);

/* NOLINTBEGIN(misc-misplaced-const): `const C_Device` is how Paddle's plugins spell it. */
typedef struct C_DeviceInterface {
  size_t size;

  /* `initialize` runs once at load, and `init_device` before a device's first use. pdplug never
   * unloads a plugin, so only Paddle calls `finalize` and `deinit_device`. The host makes a device
   * the thread's current one before each kernel and callback, and restores the previous one after.
   */
  C_Status (*initialize)(void);
  C_Status (*finalize)(void);
  C_Status (*init_device)(const C_Device device);
  C_Status (*set_device)(const C_Device device);
  C_Status (*get_device)(const C_Device device); /* stores the current device in device->id */
  C_Status (*deinit_device)(const C_Device device);

  /* A query returns C_SUCCESS when the work is done and C_FAILED while it is not. Recording an
   * event again does not disturb a wait that was queued earlier. Destroying an event need not wait
   * for it. A failure of queued work is returned by the next synchronize of its stream or device.
   */
  C_Status (*create_stream)(const C_Device device, C_Stream* stream);
  C_Status (*destroy_stream)(const C_Device device, C_Stream stream);
  C_Status (*query_stream)(const C_Device device, C_Stream stream);
  C_Status (*stream_add_callback)(const C_Device device, C_Stream stream, C_Callback callback,
                                  void* user_data);
  C_Status (*create_event)(const C_Device device, C_Event* event);
  C_Status (*record_event)(const C_Device device, C_Stream stream, C_Event event);
  C_Status (*destroy_event)(const C_Device device, C_Event event);
  C_Status (*query_event)(const C_Device device, C_Event event);
  C_Status (*synchronize_device)(const C_Device device);
  C_Status (*synchronize_stream)(const C_Device device, C_Stream stream);
  C_Status (*synchronize_event)(const C_Device device, C_Event event);
  C_Status (*stream_wait_event)(const C_Device device, C_Stream stream, C_Event event);
  void* reserved_dev_api[8];

  /* Device addresses are flat: the host adds byte offsets to them, but never reads through them.
   * Blocks are aligned to at least 16 bytes. An allocation that finds no room returns C_FAILED. The
   * host caches blocks, and frees one only when no stream uses it. It keeps one whose freeing
   * fails, which must then still be usable. `host_memory_*` is pinned memory. */
  C_Status (*device_memory_allocate)(const C_Device device, void** ptr, size_t size);
  C_Status (*device_memory_deallocate)(const C_Device device, void* ptr, size_t size);
  C_Status (*device_memory_set)(const C_Device device, void* ptr, unsigned char value, size_t size);
  C_Status (*host_memory_allocate)(const C_Device device, void** ptr, size_t size);
  C_Status (*host_memory_deallocate)(const C_Device device, void* ptr, size_t size);
  C_Status (*unified_memory_allocate)(const C_Device device, void** ptr, size_t size);
  C_Status (*unified_memory_deallocate)(const C_Device device, void* ptr, size_t size);

  /* These have finished when they return. */
  C_Status (*memory_copy_h2d)(const C_Device device, void* dst, const void* src, size_t size);
  C_Status (*memory_copy_d2h)(const C_Device device, void* dst, const void* src, size_t size);
  C_Status (*memory_copy_d2d)(const C_Device device, void* dst, const void* src, size_t size);
  C_Status (*memory_copy_p2p)(const C_Device dst_device, const C_Device src_device, void* dst,
                              const void* src, size_t size);

  /* These run in stream order. The stream of a peer copy belongs to the source device. */
  C_Status (*async_memory_copy_h2d)(const C_Device device, C_Stream stream, void* dst,
                                    const void* src, size_t size);
  C_Status (*async_memory_copy_d2h)(const C_Device device, C_Stream stream, void* dst,
                                    const void* src, size_t size);
  C_Status (*async_memory_copy_d2d)(const C_Device device, C_Stream stream, void* dst,
                                    const void* src, size_t size);
  C_Status (*async_memory_copy_p2p)(const C_Device dst_device, const C_Device src_device,
                                    C_Stream stream, void* dst, const void* src, size_t size);
  void* reserved_mem_api[8];

  /* Without these there is one device. Without the list, ids count from 0; they must be below 128.
   * A plugin that finds no hardware reports 0 devices and gives the reason with PD_SetError. */
  C_Status (*get_device_count)(size_t* count);
  C_Status (*get_device_list)(size_t* ids);
  C_Status (*device_memory_stats)(const C_Device device, size_t* total_bytes, size_t* free_bytes);

  /* Paddle's allocator reads these; pdplug's does not. */
  C_Status (*device_min_chunk_size)(const C_Device device, size_t* size);
  C_Status (*device_max_chunk_size)(const C_Device device, size_t* size);
  C_Status (*device_max_alloc_size)(const C_Device device, size_t* size);
  C_Status (*device_extra_padding_size)(const C_Device device, size_t* size);
  C_Status (*device_init_alloc_size)(const C_Device device, size_t* size);
  C_Status (*device_realloc_size)(const C_Device device, size_t* size);

  /* Paddle's slots for device properties, collectives, profiling, BLAS and graphs. They move
   * between its releases and some take C++ types, so they are no part of this ABI. pdplug ignores
   * them. <paddle/phi/backends/device_ext.h> names them, and docs/paddle-abi.md says which Paddle
   * gets which. */
#ifdef PD_DETAIL_PADDLE_NAMES
#include <pdplug/detail/phi/later_slots.inc>
#else
  void* paddle_only[82];
#endif
} C_DeviceInterface;
/* NOLINTEND(misc-misplaced-const) */

typedef struct CustomRuntimeVersion {
  size_t major, minor, patch;
} CustomRuntimeVersion;

/* What a plugin's init function fills in. It and the zeroed table belong to the host, and are valid
 * until that function returns. A plugin with kernels alone leaves it untouched. */
typedef struct CustomRuntimeParams {
  size_t size;
  C_DeviceInterface* interface;
  CustomRuntimeVersion version; /* set only by a plugin written for Paddle, to 0.1.1 */
  const char* device_type;      /* static text: letters, digits and '_', such as "sim" */
  const char* sub_device_type;  /* static text, for Paddle; may stay NULL */
  void* pir_default_passes;     /* Paddle's */
  char reserved[32];
} CustomRuntimeParams;

/* Work that has been captured from a stream, in the driver's own form. */
typedef struct PD_Graph_st* PD_Graph;

/* A device's hardware. A field that is not known is 0. */
typedef struct PD_DeviceProperties {
  size_t size;
  uint64_t total_memory;  /* in bytes */
  uint32_t compute_units; /* cores or multiprocessors */
  uint32_t major;         /* the version of the architecture, in the vendor's own numbering */
  uint32_t minor;
} PD_DeviceProperties;

/* A device's membership of a group of ranks, in the form of the vendor's library. */
typedef struct PD_NativeCommunicator_st* PD_NativeCommunicator;

enum { PD_COMMUNICATOR_ID_BYTES = 8192 };

typedef enum PD_ReduceOp {
  PD_REDUCE_SUM = 1,
  PD_REDUCE_PRODUCT = 2,
  PD_REDUCE_MIN = 3,
  PD_REDUCE_MAX = 4,
  PD_REDUCE_MEAN = 5,
  PD_REDUCE_FORCE_32_BITS = PD_DETAIL_32_BITS
} PD_ReduceOp;

/* Device memory to send to a rank, or to receive from one. */
typedef struct PD_Message {
  void* data;
  size_t bytes;
  int32_t peer;
} PD_Message;

/* What pdplug adds to the table. Every field but `size` may be zero. */
typedef struct PD_DeviceExtension {
  size_t size;

  /* The DLDeviceType of this device's memory; 0 stands for kDLExtDev. */
  int32_t dlpack_device_type;

  /* Not 0 if the driver has a stream NULL that should be the default. Otherwise the host creates
   * one. */
  int32_t has_null_stream;

  /* Writes a line about the hardware, such as its model, with a closing NUL. */
  C_Status (*describe)(C_Device device, char* text, size_t capacity);

  /* Stream-ordered allocation, which pdplug prefers to device_memory_*. Give both or neither. */
  C_Status (*stream_allocate)(C_Device device, C_Stream stream, void** ptr, size_t size);
  C_Status (*stream_deallocate)(C_Device device, C_Stream stream, void* ptr, size_t size);

  /* Whether `stream` is recording work into a graph instead of running it. */
  C_Status (*stream_is_capturing)(C_Device device, C_Stream stream, bool* capturing);

  /* Returns, without waiting, any failure of the work that has finished on `stream`. Only
   * for a driver that knows which stream each failure belongs to. It counts as
   * reported, so the next synchronize does not return it. Without this callback, the host learns
   * whether a value from another stream is sound by waiting for all of that stream. Since 1.1. */
  C_Status (*report_stream_failure)(C_Device device, C_Stream stream);

  /* Native graphs, with which a program's replay is one launch. Give all four or none; they need
   * streams. Between begin_capture and end_capture, the kernels and asynchronous copies that one
   * thread queues on `stream` do not run, and join a graph instead. Meanwhile any thread may use
   * other streams, and allocate. Work that cannot be captured must fail, and is then launched by
   * itself at each replay. end_capture ends the capture even if it fails. The host made `stream`
   * for this, and keeps it until the graph is destroyed. Since 1.1. */
  C_Status (*begin_capture)(C_Device device, C_Stream stream);
  C_Status (*end_capture)(C_Device device, C_Stream stream, PD_Graph* graph);
  /* Queues the work, on any stream of the device and any number of times. */
  C_Status (*launch_graph)(C_Device device, C_Stream stream, PD_Graph graph);
  /* Launches that are still queued must run to their end. */
  C_Status (*destroy_graph)(C_Device device, PD_Graph graph);

  /* Timers. Give both or neither; they need streams. A timing event is used and destroyed as any
   * other is. The host asks for the seconds between two only once both have been reached, and they
   * may have been recorded on different streams, in either order. Since 1.1. */
  C_Status (*create_timing_event)(C_Device device, C_Event* event);
  C_Status (*get_elapsed_seconds)(C_Device device, C_Event start, C_Event end, double* seconds);

  /* As `describe`, these may come before `init_device`. The host zeroes `properties`, and sets its
   * size. `has_dtype` says whether the hardware computes in a dtype. Since 1.1. */
  C_Status (*get_properties)(C_Device device, PD_DeviceProperties* properties);
  C_Status (*has_dtype)(C_Device device, PD_DataType dtype, bool* has);

  /* Collectives; communicator.h says what each computes. Give all or none, apart from
   * `check_communicator`, and `all_to_all`, which the host can make from `send_and_receive`. They
   * need streams and `query_event`. Since 1.1.
   *
   * `id` has PD_COMMUNICATOR_ID_BYTES, which are zero before make_communicator_id.
   * create_communicator blocks until every rank has joined, and should fail after the timeout.
   * abort_communicator makes queued work end soon, whatever the other ranks do. It may be called
   * while another thread is in a callback or about to enter one, which should then fail.
   * check_communicator fails, without waiting, if the library knows that the communicator has
   * failed. destroy_communicator comes once no work is queued. */
  C_Status (*make_communicator_id)(C_Device device, void* id);
  C_Status (*create_communicator)(C_Device device, const void* id, int32_t rank, int32_t rank_count,
                                  double timeout_seconds, PD_NativeCommunicator* communicator);
  C_Status (*abort_communicator)(C_Device device, PD_NativeCommunicator communicator);
  C_Status (*check_communicator)(C_Device device, PD_NativeCommunicator communicator);
  C_Status (*destroy_communicator)(C_Device device, PD_NativeCommunicator communicator);

  /* These queue their work on `stream`. `count` elements or `bytes` is the size of one rank's part.
   * `dst` and `src` do not overlap, except that they may be equal in `all_reduce`. A reduction may
   * refuse a dtype or an op with PD_ERROR_UNSUPPORTED, if it does so on every rank and before it
   * queues anything. The arrays of messages are valid until the callback returns. */
  C_Status (*all_reduce)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                         void* dst, const void* src, size_t count, PD_DataType dtype,
                         PD_ReduceOp op);
  C_Status (*all_gather)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                         void* dst, const void* src, size_t bytes);
  C_Status (*reduce_scatter)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                             void* dst, const void* src, size_t count, PD_DataType dtype,
                             PD_ReduceOp op);
  C_Status (*broadcast)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                        void* data, size_t bytes, int32_t root);
  C_Status (*all_to_all)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                         void* dst, const void* src, size_t bytes);
  C_Status (*send_and_receive)(C_Device device, C_Stream stream, PD_NativeCommunicator communicator,
                               const PD_Message* sends, size_t send_count,
                               const PD_Message* receives, size_t receive_count);
} PD_DeviceExtension;

/* Only from a plugin's init function. Copies `extension`. Does nothing under Paddle. Since 1.0. */
void PD_RegisterDeviceExtension(const PD_DeviceExtension* extension);

PD_DETAIL_END_C
#endif

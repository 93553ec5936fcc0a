// Written by wrapper/tools/generate/write_rust_bindings.py from the C headers; do not edit.
use std::ffi::{c_char, c_int, c_void};

/// See `<pdplug/base.h>`.
pub const PD_ABI_MAJOR: u32 = 1;
/// See `<pdplug/base.h>`.
pub const PD_ABI_MINOR: u32 = 1;
/// See `<pdplug/base.h>`.
pub const PD_MAX_RANK: u32 = 64;
/// See `<pdplug/base.h>`.
pub const PD_MAX_NAME_BYTES: u32 = 255;
/// See `<pdplug/call.h>`.
pub type PD_ValueKind = u32;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_BOOL: PD_ValueKind = 1;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_INT: PD_ValueKind = 2;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_UINT: PD_ValueKind = 3;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_FLOAT: PD_ValueKind = 4;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_STRING: PD_ValueKind = 5;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_DATA_TYPE: PD_ValueKind = 6;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_INTS: PD_ValueKind = 7;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_FLOATS: PD_ValueKind = 8;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_STRINGS: PD_ValueKind = 9;
/// See `<pdplug/call.h>`.
pub const PD_VALUE_TEXT: PD_ValueKind = 10;
/// See `<pdplug/call.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub union PD_Attr_value {
    pub i: i64,
    pub u: u64,
    pub f: f64,
    pub s: *const c_char,
    pub ints: *const i64,
    pub floats: *const f64,
    pub strings: *const *const c_char,
}
/// See `<pdplug/call.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_Attr {
    pub name: *const c_char,
    pub kind: PD_ValueKind,
    pub count: usize,
    pub value: PD_Attr_value,
}
opaque! {
    /// See `<pdplug/call.h>`.
    PD_BoundOp
}
/// See `<pdplug/catalog.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_KernelInfo {
    pub size: usize,
    pub op: *const c_char,
    pub device_type: *const c_char,
    pub dtype: PD_DataType,
    pub layout: PD_DataLayout,
    pub definition: *const PD_OpInfo,
    pub arg_dtypes: *const PD_DataType,
    pub arg_layouts: *const PD_DataLayout,
    pub needs: *const c_char,
}
/// See `<pdplug/catalog.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_PluginInfo {
    pub size: usize,
    pub name: *const c_char,
    pub version: *const c_char,
    pub path: *const c_char,
    pub abi_major: u32,
    pub abi_minor: u32,
    pub device_type: *const c_char,
    pub device_count: usize,
    pub no_device_reason: *const c_char,
    pub kernel_count: usize,
    pub kernels: *const *const PD_KernelInfo,
    pub set_aside_count: usize,
    pub set_aside: *const *const c_char,
    pub device_table: *const C_DeviceInterface,
    pub device_extension: *const PD_DeviceExtension,
    pub composite_count: usize,
    pub composites: *const *const PD_KernelInfo,
    pub arithmetic: u32,
}
/// See `<pdplug/catalog.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_ArgInfo {
    pub size: usize,
    pub name: *const c_char,
    pub kind: PD_KernelArgumentType,
    pub default_value: *const c_char,
    pub is_written: bool,
}
/// See `<pdplug/catalog.h>`.
pub const PD_OP_LEVEL_CORE: u32 = 1;
/// See `<pdplug/catalog.h>`.
pub const PD_OP_LEVEL_COMPOSITE: u32 = 2;
/// See `<pdplug/catalog.h>`.
pub const PD_OP_LEVEL_FUSED: u32 = 3;
/// See `<pdplug/catalog.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_OpInfo {
    pub size: usize,
    pub name: *const c_char,
    pub signature: *const c_char,
    pub input_count: usize,
    pub attr_count: usize,
    pub output_count: usize,
    pub args: *const *const PD_ArgInfo,
    pub summary: *const c_char,
    pub tier: u32,
    pub flags: u32,
    pub qualified_name: *const c_char,
    pub since_minor: u32,
    pub level: u32,
    pub dtype_count: usize,
    pub dtypes: *const PD_DataType,
    pub samples: *const c_char,
    pub timed_sample: *const c_char,
    pub timed_flops: f64,
    pub gradient: *const PD_OpInfo,
    pub serves: *const c_char,
}
opaque! {
    /// See `<pdplug/communicator.h>`.
    PD_Communicator
}
/// See `<pdplug/data_type.h>`.
pub const PD_FOR_EACH_DTYPE: &[(PD_DataType, &str, usize)] = &[
    (PD_DTYPE_BOOL, "bool", 1),
    (PD_DTYPE_UINT8, "uint8", 1),
    (PD_DTYPE_UINT16, "uint16", 2),
    (PD_DTYPE_UINT32, "uint32", 4),
    (PD_DTYPE_UINT64, "uint64", 8),
    (PD_DTYPE_INT8, "int8", 1),
    (PD_DTYPE_INT16, "int16", 2),
    (PD_DTYPE_INT32, "int32", 4),
    (PD_DTYPE_INT64, "int64", 8),
    (PD_DTYPE_FLOAT16, "float16", 2),
    (PD_DTYPE_FLOAT32, "float32", 4),
    (PD_DTYPE_FLOAT64, "float64", 8),
    (PD_DTYPE_BFLOAT16, "bfloat16", 2),
    (PD_DTYPE_COMPLEX64, "complex64", 8),
    (PD_DTYPE_COMPLEX128, "complex128", 16),
    (PD_DTYPE_FLOAT8_E4M3FN, "float8_e4m3fn", 1),
    (PD_DTYPE_FLOAT8_E5M2, "float8_e5m2", 1),
];
/// See `<pdplug/data_type.h>`.
pub type C_DataType = u32;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_UNDEFINED: C_DataType = 0;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_BOOL: C_DataType = 1;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_UINT8: C_DataType = 2;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_UINT16: C_DataType = 3;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_UINT32: C_DataType = 4;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_UINT64: C_DataType = 5;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_INT8: C_DataType = 6;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_INT16: C_DataType = 7;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_INT32: C_DataType = 8;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_INT64: C_DataType = 9;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_FLOAT16: C_DataType = 10;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_FLOAT32: C_DataType = 11;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_FLOAT64: C_DataType = 12;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_BFLOAT16: C_DataType = 13;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_COMPLEX64: C_DataType = 14;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_COMPLEX128: C_DataType = 15;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_FLOAT8_E4M3FN: C_DataType = 0x1000;
/// See `<pdplug/data_type.h>`.
pub const PD_DTYPE_FLOAT8_E5M2: C_DataType = 0x1001;
/// See `<pdplug/data_type.h>`.
pub type PD_DataType = C_DataType;
/// See `<pdplug/data_type.h>`.
pub type C_DataLayout = u32;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_ANY: C_DataLayout = 0;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_NHWC: C_DataLayout = 1;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_NCHW: C_DataLayout = 2;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_NCDHW: C_DataLayout = 3;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_NDHWC: C_DataLayout = 4;
/// See `<pdplug/data_type.h>`.
pub const PD_LAYOUT_STRIDED: C_DataLayout = 5;
/// See `<pdplug/data_type.h>`.
pub type PD_DataLayout = C_DataLayout;
opaque! {
    /// See `<pdplug/device_context.h>`.
    PD_DeviceContext
}
/// See `<pdplug/device_context.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_FrameworkHooks {
    pub size: usize,
    pub user: *mut c_void,
    pub next_random: Option<unsafe extern "C" fn(user: *mut c_void) -> u64>,
    pub release_memory: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct C_Device_st {
    pub id: c_int,
}
/// See `<pdplug/device_interface.h>`.
pub type C_Device = *mut C_Device_st;
opaque! {
    /// See `<pdplug/device_interface.h>`.
    C_Stream_st
}
/// See `<pdplug/device_interface.h>`.
pub type C_Stream = *mut C_Stream_st;
opaque! {
    /// See `<pdplug/device_interface.h>`.
    C_Event_st
}
/// See `<pdplug/device_interface.h>`.
pub type C_Event = *mut C_Event_st;
/// See `<pdplug/device_interface.h>`.
pub type PD_Stream = C_Stream;
/// See `<pdplug/device_interface.h>`.
pub type PD_Event = C_Event;
/// See `<pdplug/device_interface.h>`.
pub type C_Callback = Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, user_data: *mut c_void, status: *mut C_Status)>;
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct C_DeviceInterface {
    pub size: usize,
    pub initialize: Option<unsafe extern "C" fn() -> C_Status>,
    pub finalize: Option<unsafe extern "C" fn() -> C_Status>,
    pub init_device: Option<unsafe extern "C" fn(device: C_Device) -> C_Status>,
    pub set_device: Option<unsafe extern "C" fn(device: C_Device) -> C_Status>,
    pub get_device: Option<unsafe extern "C" fn(device: C_Device) -> C_Status>,
    pub deinit_device: Option<unsafe extern "C" fn(device: C_Device) -> C_Status>,
    pub create_stream: Option<unsafe extern "C" fn(device: C_Device, stream: *mut C_Stream) -> C_Status>,
    pub destroy_stream: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream) -> C_Status>,
    pub query_stream: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream) -> C_Status>,
    pub stream_add_callback: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, callback: C_Callback, user_data: *mut c_void) -> C_Status>,
    pub create_event: Option<unsafe extern "C" fn(device: C_Device, event: *mut C_Event) -> C_Status>,
    pub record_event: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, event: C_Event) -> C_Status>,
    pub destroy_event: Option<unsafe extern "C" fn(device: C_Device, event: C_Event) -> C_Status>,
    pub query_event: Option<unsafe extern "C" fn(device: C_Device, event: C_Event) -> C_Status>,
    pub synchronize_device: Option<unsafe extern "C" fn(device: C_Device) -> C_Status>,
    pub synchronize_stream: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream) -> C_Status>,
    pub synchronize_event: Option<unsafe extern "C" fn(device: C_Device, event: C_Event) -> C_Status>,
    pub stream_wait_event: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, event: C_Event) -> C_Status>,
    pub reserved_dev_api: [*mut c_void; 8],
    pub device_memory_allocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut *mut c_void, size: usize) -> C_Status>,
    pub device_memory_deallocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut c_void, size: usize) -> C_Status>,
    pub device_memory_set: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut c_void, value: u8, size: usize) -> C_Status>,
    pub host_memory_allocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut *mut c_void, size: usize) -> C_Status>,
    pub host_memory_deallocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut c_void, size: usize) -> C_Status>,
    pub unified_memory_allocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut *mut c_void, size: usize) -> C_Status>,
    pub unified_memory_deallocate: Option<unsafe extern "C" fn(device: C_Device, ptr: *mut c_void, size: usize) -> C_Status>,
    pub memory_copy_h2d: Option<unsafe extern "C" fn(device: C_Device, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub memory_copy_d2h: Option<unsafe extern "C" fn(device: C_Device, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub memory_copy_d2d: Option<unsafe extern "C" fn(device: C_Device, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub memory_copy_p2p: Option<unsafe extern "C" fn(dst_device: C_Device, src_device: C_Device, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub async_memory_copy_h2d: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub async_memory_copy_d2h: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub async_memory_copy_d2d: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub async_memory_copy_p2p: Option<unsafe extern "C" fn(dst_device: C_Device, src_device: C_Device, stream: C_Stream, dst: *mut c_void, src: *const c_void, size: usize) -> C_Status>,
    pub reserved_mem_api: [*mut c_void; 8],
    pub get_device_count: Option<unsafe extern "C" fn(count: *mut usize) -> C_Status>,
    pub get_device_list: Option<unsafe extern "C" fn(ids: *mut usize) -> C_Status>,
    pub device_memory_stats: Option<unsafe extern "C" fn(device: C_Device, total_bytes: *mut usize, free_bytes: *mut usize) -> C_Status>,
    pub device_min_chunk_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub device_max_chunk_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub device_max_alloc_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub device_extra_padding_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub device_init_alloc_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub device_realloc_size: Option<unsafe extern "C" fn(device: C_Device, size: *mut usize) -> C_Status>,
    pub paddle_only: [*mut c_void; 82],
}
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CustomRuntimeVersion {
    pub major: usize,
    pub minor: usize,
    pub patch: usize,
}
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CustomRuntimeParams {
    pub size: usize,
    pub interface: *mut C_DeviceInterface,
    pub version: CustomRuntimeVersion,
    pub device_type: *const c_char,
    pub sub_device_type: *const c_char,
    pub pir_default_passes: *mut c_void,
    pub reserved: [c_char; 32],
}
opaque! {
    /// See `<pdplug/device_interface.h>`.
    PD_Graph_st
}
/// See `<pdplug/device_interface.h>`.
pub type PD_Graph = *mut PD_Graph_st;
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_DeviceProperties {
    pub size: usize,
    pub total_memory: u64,
    pub compute_units: u32,
    pub major: u32,
    pub minor: u32,
}
opaque! {
    /// See `<pdplug/device_interface.h>`.
    PD_NativeCommunicator_st
}
/// See `<pdplug/device_interface.h>`.
pub type PD_NativeCommunicator = *mut PD_NativeCommunicator_st;
/// See `<pdplug/device_interface.h>`.
pub const PD_COMMUNICATOR_ID_BYTES: u32 = 8192;
/// See `<pdplug/device_interface.h>`.
pub type PD_ReduceOp = u32;
/// See `<pdplug/device_interface.h>`.
pub const PD_REDUCE_SUM: PD_ReduceOp = 1;
/// See `<pdplug/device_interface.h>`.
pub const PD_REDUCE_PRODUCT: PD_ReduceOp = 2;
/// See `<pdplug/device_interface.h>`.
pub const PD_REDUCE_MIN: PD_ReduceOp = 3;
/// See `<pdplug/device_interface.h>`.
pub const PD_REDUCE_MAX: PD_ReduceOp = 4;
/// See `<pdplug/device_interface.h>`.
pub const PD_REDUCE_MEAN: PD_ReduceOp = 5;
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_Message {
    pub data: *mut c_void,
    pub bytes: usize,
    pub peer: i32,
}
/// See `<pdplug/device_interface.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_DeviceExtension {
    pub size: usize,
    pub dlpack_device_type: i32,
    pub has_null_stream: i32,
    pub describe: Option<unsafe extern "C" fn(device: C_Device, text: *mut c_char, capacity: usize) -> C_Status>,
    pub stream_allocate: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, ptr: *mut *mut c_void, size: usize) -> C_Status>,
    pub stream_deallocate: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, ptr: *mut c_void, size: usize) -> C_Status>,
    pub stream_is_capturing: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, capturing: *mut bool) -> C_Status>,
    pub report_stream_failure: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream) -> C_Status>,
    pub begin_capture: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream) -> C_Status>,
    pub end_capture: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, graph: *mut PD_Graph) -> C_Status>,
    pub launch_graph: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, graph: PD_Graph) -> C_Status>,
    pub destroy_graph: Option<unsafe extern "C" fn(device: C_Device, graph: PD_Graph) -> C_Status>,
    pub create_timing_event: Option<unsafe extern "C" fn(device: C_Device, event: *mut C_Event) -> C_Status>,
    pub get_elapsed_seconds: Option<unsafe extern "C" fn(device: C_Device, start: C_Event, end: C_Event, seconds: *mut f64) -> C_Status>,
    pub get_properties: Option<unsafe extern "C" fn(device: C_Device, properties: *mut PD_DeviceProperties) -> C_Status>,
    pub has_dtype: Option<unsafe extern "C" fn(device: C_Device, dtype: PD_DataType, has: *mut bool) -> C_Status>,
    pub make_communicator_id: Option<unsafe extern "C" fn(device: C_Device, id: *mut c_void) -> C_Status>,
    pub create_communicator: Option<unsafe extern "C" fn(device: C_Device, id: *const c_void, rank: i32, rank_count: i32, timeout_seconds: f64, communicator: *mut PD_NativeCommunicator) -> C_Status>,
    pub abort_communicator: Option<unsafe extern "C" fn(device: C_Device, communicator: PD_NativeCommunicator) -> C_Status>,
    pub check_communicator: Option<unsafe extern "C" fn(device: C_Device, communicator: PD_NativeCommunicator) -> C_Status>,
    pub destroy_communicator: Option<unsafe extern "C" fn(device: C_Device, communicator: PD_NativeCommunicator) -> C_Status>,
    pub all_reduce: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, dst: *mut c_void, src: *const c_void, count: usize, dtype: PD_DataType, op: PD_ReduceOp) -> C_Status>,
    pub all_gather: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, dst: *mut c_void, src: *const c_void, bytes: usize) -> C_Status>,
    pub reduce_scatter: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, dst: *mut c_void, src: *const c_void, count: usize, dtype: PD_DataType, op: PD_ReduceOp) -> C_Status>,
    pub broadcast: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, data: *mut c_void, bytes: usize, root: i32) -> C_Status>,
    pub all_to_all: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, dst: *mut c_void, src: *const c_void, bytes: usize) -> C_Status>,
    pub send_and_receive: Option<unsafe extern "C" fn(device: C_Device, stream: C_Stream, communicator: PD_NativeCommunicator, sends: *const PD_Message, send_count: usize, receives: *const PD_Message, receive_count: usize) -> C_Status>,
}
opaque! {
    /// See `<pdplug/dlpack.h>`.
    DLManagedTensor
}
opaque! {
    /// See `<pdplug/dlpack.h>`.
    DLManagedTensorVersioned
}
/// See `<pdplug/error.h>`.
pub type C_Status = u32;
/// See `<pdplug/error.h>`.
pub const C_SUCCESS: C_Status = 0;
/// See `<pdplug/error.h>`.
pub const C_WARNING: C_Status = 1;
/// See `<pdplug/error.h>`.
pub const C_FAILED: C_Status = 2;
/// See `<pdplug/error.h>`.
pub const C_ERROR: C_Status = 3;
/// See `<pdplug/error.h>`.
pub const C_INTERNAL_ERROR: C_Status = 4;
/// See `<pdplug/error.h>`.
pub type PD_Status = C_Status;
/// See `<pdplug/error.h>`.
pub type PD_ErrorCode = u32;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_NONE: PD_ErrorCode = 0;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_INVALID_ARGUMENT: PD_ErrorCode = 1;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_WRONG_TYPE: PD_ErrorCode = 2;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_OUT_OF_RANGE: PD_ErrorCode = 3;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_NOT_FOUND: PD_ErrorCode = 4;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_UNSUPPORTED: PD_ErrorCode = 5;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_OUT_OF_MEMORY: PD_ErrorCode = 6;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_READ_ONLY: PD_ErrorCode = 7;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_PLUGIN: PD_ErrorCode = 8;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_DEVICE: PD_ErrorCode = 9;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_KERNEL: PD_ErrorCode = 10;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_INTERNAL: PD_ErrorCode = 11;
/// See `<pdplug/error.h>`.
pub const PD_ERROR_INTERRUPTED: PD_ErrorCode = 12;
/// See `<pdplug/fallback.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_MissedKernel {
    pub size: usize,
    pub op: *const c_char,
    pub device_type: *const c_char,
    pub dtype: PD_DataType,
    pub calls: u64,
    pub seconds: f64,
}
/// See `<pdplug/fallback.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_CompositeUse {
    pub size: usize,
    pub op: *const c_char,
    pub device_type: *const c_char,
    pub dtype: PD_DataType,
    pub calls: u64,
    pub launches: u64,
}
opaque! {
    /// See `<pdplug/infer_meta_context.h>`.
    PD_InferMetaContext
}
opaque! {
    /// See `<pdplug/int_array.h>`.
    PD_IntArray
}
opaque! {
    /// See `<pdplug/kernel_context.h>`.
    PD_KernelContext
}
/// See `<pdplug/kernel_context.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_KernelArgs {
    pub size: usize,
    pub device_context: *mut PD_DeviceContext,
    pub stream: PD_Stream,
    pub input_count: usize,
    pub inputs: *const *mut PD_Tensor,
    pub input_views: *const *const PD_TensorView,
    pub output_count: usize,
    pub outputs: *const *mut PD_Tensor,
    pub output_views: *const *const PD_TensorView,
}
opaque! {
    /// See `<pdplug/kernel_def.h>`.
    PD_Kernel
}
opaque! {
    /// See `<pdplug/kernel_def.h>`.
    PD_KernelKey
}
opaque! {
    /// See `<pdplug/kernel_def.h>`.
    PD_KernelArgsDef
}
opaque! {
    /// See `<pdplug/kernel_def.h>`.
    PD_TensorArgDef
}
/// See `<pdplug/list.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_List {
    pub size: usize,
    pub data: *mut c_void,
}
/// See `<pdplug/memory.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_MemoryStats {
    pub size: usize,
    pub allocated: u64,
    pub peak_allocated: u64,
    pub reserved: u64,
    pub peak_reserved: u64,
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub retries: u64,
    pub device_total: u64,
    pub device_free: u64,
}
opaque! {
    /// See `<pdplug/meta_tensor.h>`.
    PD_MetaTensor
}
opaque! {
    /// See `<pdplug/place.h>`.
    PD_Place
}
/// See `<pdplug/plugin.h>`.
pub type PD_AnyFunction = Option<unsafe extern "C" fn()>;
/// See `<pdplug/plugin.h>`.
pub type PD_FunctionLookup = Option<unsafe extern "C" fn(name: *const c_char) -> PD_AnyFunction>;
/// See `<pdplug/plugin.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_PluginDescriptor {
    pub size: usize,
    pub abi_major: u32,
    pub abi_minor: u32,
    pub name: *const c_char,
    pub version: *const c_char,
    pub bind: Option<unsafe extern "C" fn(lookup: PD_FunctionLookup) -> bool>,
    pub init: Option<unsafe extern "C" fn(params: *mut CustomRuntimeParams)>,
}
opaque! {
    /// See `<pdplug/program.h>`.
    PD_Recording
}
opaque! {
    /// See `<pdplug/program.h>`.
    PD_Program
}
/// See `<pdplug/program.h>`.
pub const PD_PROGRAM_NO_FUSION: u32 = 1;
/// See `<pdplug/program.h>`.
pub const PD_PROGRAM_NO_GRAPHS: u32 = 2;
/// See `<pdplug/program.h>`.
pub type PD_ProgramStage = u32;
/// See `<pdplug/program.h>`.
pub const PD_PROGRAM_RECORDED: PD_ProgramStage = 0;
/// See `<pdplug/program.h>`.
pub const PD_PROGRAM_FUSED: PD_ProgramStage = 1;
/// See `<pdplug/program.h>`.
pub const PD_PROGRAM_LAUNCHES: PD_ProgramStage = 2;
/// See `<pdplug/program.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_ProgramStats {
    pub size: usize,
    pub input_count: u64,
    pub output_count: u64,
    pub calls: [u64; 3],
    pub temporary_bytes: u64,
    pub plain_launches: u64,
    pub graph_launches: u64,
}
/// See `<pdplug/registry.h>`.
pub type PD_KernelArgumentType = u32;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_CONTEXT: PD_KernelArgumentType = 0;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_TENSOR: PD_KernelArgumentType = 1;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_BOOL: PD_KernelArgumentType = 2;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_BFLOAT16: PD_KernelArgumentType = 3;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_FLOAT16: PD_KernelArgumentType = 4;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_FLOAT32: PD_KernelArgumentType = 5;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_FLOAT64: PD_KernelArgumentType = 6;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_INT32: PD_KernelArgumentType = 7;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_INT64: PD_KernelArgumentType = 8;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_STRING: PD_KernelArgumentType = 9;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_SCALAR: PD_KernelArgumentType = 10;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_INT_ARRAY: PD_KernelArgumentType = 11;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_DATA_TYPE: PD_KernelArgumentType = 12;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_DATA_LAYOUT: PD_KernelArgumentType = 13;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_PLACE: PD_KernelArgumentType = 14;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_BOOL: PD_KernelArgumentType = 15;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_INT32: PD_KernelArgumentType = 16;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_INT64: PD_KernelArgumentType = 17;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_BFLOAT16: PD_KernelArgumentType = 18;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_FLOAT16: PD_KernelArgumentType = 19;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_FLOAT32: PD_KernelArgumentType = 20;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_FLOAT64: PD_KernelArgumentType = 21;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_STRING: PD_KernelArgumentType = 22;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_SCALAR: PD_KernelArgumentType = 23;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_OPTIONAL_TENSOR: PD_KernelArgumentType = 24;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_LIST_TENSOR: PD_KernelArgumentType = 25;
/// See `<pdplug/registry.h>`.
pub const PD_ARG_TYPE_OPTIONAL_MULTI_TENSOR: PD_KernelArgumentType = 26;
/// See `<pdplug/registry.h>`.
pub const PD_OP_ELEMENTWISE: u32 = 1;
/// See `<pdplug/registry.h>`.
pub const PD_OP_PURE_INFERENCE: u32 = 2;
/// See `<pdplug/registry.h>`.
pub const PD_OP_UPDATES_IN_PLACE: u32 = 4;
/// See `<pdplug/registry.h>`.
pub const PD_ARITHMETIC_FLUSH_SUBNORMALS: u32 = 1;
/// See `<pdplug/registry.h>`.
pub const PD_ARITHMETIC_TF32: u32 = 2;
/// See `<pdplug/registry.h>`.
pub const PD_ARITHMETIC_APPROXIMATE_FUNCTIONS: u32 = 4;
opaque! {
    /// See `<pdplug/scalar.h>`.
    PD_Scalar
}
opaque! {
    /// See `<pdplug/tensor.h>`.
    PD_Tensor
}
/// See `<pdplug/tensor.h>`.
pub const PD_TENSOR_CONTIGUOUS: u32 = 1;
/// See `<pdplug/tensor.h>`.
pub const PD_TENSOR_READ_ONLY: u32 = 2;
/// See `<pdplug/tensor.h>`.
pub const PD_TENSOR_PINNED: u32 = 4;
/// See `<pdplug/tensor.h>`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PD_TensorView {
    pub size: usize,
    pub data: *mut c_void,
    pub rank: i64,
    pub dims: *const i64,
    pub strides: *const i64,
    pub offset: i64,
    pub numel: i64,
    pub dtype: PD_DataType,
    pub flags: u32,
}
/// See `<pdplug/tensor_copy.h>`.
pub type PD_MemoryFormat = u32;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_FORMAT_PRESERVE: PD_MemoryFormat = 0;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_FORMAT_CONTIGUOUS: PD_MemoryFormat = 1;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_FORMAT_CHANNELS_LAST: PD_MemoryFormat = 2;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_FORMAT_CHANNELS_LAST_3D: PD_MemoryFormat = 3;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_TO_NON_BLOCKING: u32 = 1;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_TO_COPY: u32 = 2;
/// See `<pdplug/tensor_copy.h>`.
pub const PD_TO_PINNED: u32 = 4;
opaque! {
    /// See `<pdplug/timestamp.h>`.
    PD_Timestamp
}

functions! {
    /// See `<pdplug/base.h>`.
    fn PD_GetAbiVersion(major: *mut u32, minor: *mut u32);
    /// See `<pdplug/call.h>`.
    fn PD_CallOp(op: *const c_char, place: *mut PD_Place, inputs: *const *mut PD_Tensor, input_count: usize, attrs: *const PD_Attr, attr_count: usize, outputs: *const *mut PD_Tensor, output_count: usize, status: *mut PD_Status);
    /// See `<pdplug/call.h>`.
    fn PD_NewBoundOp(op: *const c_char, place: *mut PD_Place, dtype: PD_DataType, attrs: *const PD_Attr, attr_count: usize, status: *mut PD_Status) -> *mut PD_BoundOp;
    /// See `<pdplug/call.h>`.
    fn PD_DeleteBoundOp(bound: *mut PD_BoundOp);
    /// See `<pdplug/call.h>`.
    fn PD_BoundOpCall(bound: *const PD_BoundOp, inputs: *const *mut PD_Tensor, input_count: usize, outputs: *const *mut PD_Tensor, output_count: usize, status: *mut PD_Status);
    /// See `<pdplug/call.h>`.
    fn PD_InferOp(op: *const c_char, inputs: *const *mut PD_MetaTensor, input_count: usize, attrs: *const PD_Attr, attr_count: usize, outputs: *const *mut PD_MetaTensor, output_count: usize, status: *mut PD_Status);
    /// See `<pdplug/catalog.h>`.
    fn PD_LoadPlugin(plugin: *const c_char, status: *mut PD_Status) -> *const PD_PluginInfo;
    /// See `<pdplug/catalog.h>`.
    fn PD_AddPluginFolder(folder: *const c_char, status: *mut PD_Status);
    /// See `<pdplug/catalog.h>`.
    fn PD_LoadAllPlugins(status: *mut PD_Status);
    /// See `<pdplug/catalog.h>`.
    fn PD_LoadHardwarePlugins(status: *mut PD_Status);
    /// See `<pdplug/catalog.h>`.
    fn PD_GetPluginAt(index: usize) -> *const PD_PluginInfo;
    /// See `<pdplug/catalog.h>`.
    fn PD_GetOpAt(index: usize) -> *const PD_OpInfo;
    /// See `<pdplug/catalog.h>`.
    fn PD_GetOp(name: *const c_char, status: *mut PD_Status) -> *const PD_OpInfo;
    /// See `<pdplug/catalog.h>`.
    fn PD_GetOpOn(name: *const c_char, place: *mut PD_Place, status: *mut PD_Status) -> *const PD_OpInfo;
    /// See `<pdplug/catalog.h>`.
    fn PD_GetKernelOn(op: *const c_char, place: *mut PD_Place, dtype: PD_DataType, status: *mut PD_Status) -> *const PD_KernelInfo;
    /// See `<pdplug/communicator.h>`.
    fn PD_PlaceMakeCommunicatorId(place: *mut PD_Place, id: *mut c_void, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_NewCommunicator(place: *mut PD_Place, id: *const c_void, rank: i32, rank_count: i32, timeout_seconds: f64, status: *mut PD_Status) -> *mut PD_Communicator;
    /// See `<pdplug/communicator.h>`.
    fn PD_DeleteCommunicator(communicator: *mut PD_Communicator);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorAbort(communicator: *mut PD_Communicator, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorCheck(communicator: *mut PD_Communicator, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorAllReduce(communicator: *mut PD_Communicator, out: *mut PD_Tensor, r#in: *const PD_Tensor, op: PD_ReduceOp, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorAllGather(communicator: *mut PD_Communicator, out: *mut PD_Tensor, r#in: *const PD_Tensor, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorReduceScatter(communicator: *mut PD_Communicator, out: *mut PD_Tensor, r#in: *const PD_Tensor, op: PD_ReduceOp, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorBroadcast(communicator: *mut PD_Communicator, tensor: *mut PD_Tensor, root: i32, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorAllToAll(communicator: *mut PD_Communicator, out: *mut PD_Tensor, r#in: *const PD_Tensor, status: *mut PD_Status);
    /// See `<pdplug/communicator.h>`.
    fn PD_CommunicatorSendAndReceive(communicator: *mut PD_Communicator, sends: *const *mut PD_Tensor, send_peers: *const i32, send_count: usize, receives: *const *mut PD_Tensor, receive_peers: *const i32, receive_count: usize, status: *mut PD_Status);
    /// See `<pdplug/data_type.h>`.
    fn PD_DataTypeGetName(dtype: PD_DataType) -> *const c_char;
    /// See `<pdplug/data_type.h>`.
    fn PD_DataTypeGetSize(dtype: PD_DataType) -> usize;
    /// See `<pdplug/data_type.h>`.
    fn PD_DataTypeFromName(name: *const c_char, status: *mut PD_Status) -> PD_DataType;
    /// See `<pdplug/data_type.h>`.
    fn PD_DataLayoutGetName(layout: PD_DataLayout) -> *const c_char;
    /// See `<pdplug/device_context.h>`.
    fn PD_DeviceContextGetStream(context: *const PD_DeviceContext, status: *mut PD_Status) -> PD_Stream;
    /// See `<pdplug/device_context.h>`.
    fn PD_DeviceContextAllocateTensor(context: *const PD_DeviceContext, tensor: *mut PD_Tensor, size: usize, dtype: PD_DataType, status: *mut PD_Status) -> *mut c_void;
    /// See `<pdplug/device_context.h>`.
    fn PD_DeviceContextSetSeed(context: *const PD_DeviceContext, seed: u64, status: *mut PD_Status);
    /// See `<pdplug/device_context.h>`.
    fn PD_DeviceContextGetSeed(context: *const PD_DeviceContext, status: *mut PD_Status) -> u64;
    /// See `<pdplug/device_context.h>`.
    fn PD_DeviceContextGetRandom(context: *const PD_DeviceContext, status: *mut PD_Status) -> u64;
    /// See `<pdplug/device_context.h>`.
    fn PD_SetFrameworkHooks(hooks: *const PD_FrameworkHooks);
    /// See `<pdplug/device_interface.h>`.
    fn PD_RegisterDeviceExtension(extension: *const PD_DeviceExtension);
    /// See `<pdplug/dlpack.h>`.
    fn PD_TensorToDLPack(tensor: *const PD_Tensor, status: *mut PD_Status) -> *mut DLManagedTensorVersioned;
    /// See `<pdplug/dlpack.h>`.
    fn PD_TensorToDLPackLegacy(tensor: *const PD_Tensor, status: *mut PD_Status) -> *mut DLManagedTensor;
    /// See `<pdplug/dlpack.h>`.
    fn PD_NewTensorFromDLPack(source: *mut DLManagedTensorVersioned, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/dlpack.h>`.
    fn PD_NewTensorFromDLPackLegacy(source: *mut DLManagedTensor, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/dlpack.h>`.
    fn PD_TensorFillDLTensor(tensor: *const PD_Tensor, dl_tensor: *mut c_void, status: *mut PD_Status);
    /// See `<pdplug/dlpack.h>`.
    fn PD_DataTypeFromDLPack(code: u8, bits: u8, lanes: u16, status: *mut PD_Status) -> PD_DataType;
    /// See `<pdplug/dlpack.h>`.
    fn PD_PlaceToDLPack(place: *mut PD_Place, device_type: *mut i32, device_id: *mut i32, status: *mut PD_Status);
    /// See `<pdplug/dlpack.h>`.
    fn PD_PlaceFromDLPack(device_type: i32, device_id: i32, status: *mut PD_Status) -> *mut PD_Place;
    /// See `<pdplug/eager_args.h>`.
    fn PD_OptionalTensorGetPointer(optional: *mut PD_Tensor) -> *mut PD_Tensor;
    /// See `<pdplug/eager_args.h>`.
    fn PD_TensorVectorToList(list: *mut PD_Tensor) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_DatatTypeAttr(attr: *mut c_void) -> PD_DataType;
    /// See `<pdplug/eager_args.h>`.
    fn PD_DatatLayoutAttr(attr: *mut c_void) -> PD_DataLayout;
    /// See `<pdplug/eager_args.h>`.
    fn PD_StringAttr(attr: *mut c_void) -> *const c_char;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListBoolAttr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListInt32Attr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListInt64Attr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListFloatAttr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListDoubleAttr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListStringAttr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/eager_args.h>`.
    fn PD_ListScalarAttr(attr: *mut c_void) -> PD_List;
    /// See `<pdplug/error.h>`.
    fn PD_GetLastErrorCode() -> PD_ErrorCode;
    /// See `<pdplug/error.h>`.
    fn PD_GetLastErrorMessage() -> *const c_char;
    /// See `<pdplug/error.h>`.
    fn PD_SetError(code: PD_ErrorCode, message: *const c_char);
    /// See `<pdplug/error.h>`.
    fn PD_FailKernel(code: PD_ErrorCode, message: *const c_char);
    /// See `<pdplug/fallback.h>`.
    fn PD_VisitMissedKernels(visit: Option<unsafe extern "C" fn(missed: *const PD_MissedKernel, user: *mut c_void)>, user: *mut c_void, status: *mut PD_Status);
    /// See `<pdplug/fallback.h>`.
    fn PD_VisitCompositeUses(visit: Option<unsafe extern "C" fn(r#use: *const PD_CompositeUse, user: *mut c_void)>, user: *mut c_void, status: *mut PD_Status);
    /// See `<pdplug/fallback.h>`.
    fn PD_ClearMissedKernels(status: *mut PD_Status);
    /// See `<pdplug/fallback.h>`.
    fn PD_BeginFallback(op: *const c_char, place: *mut PD_Place, dtype: PD_DataType, status: *mut PD_Status);
    /// See `<pdplug/fallback.h>`.
    fn PD_EndFallback(op: *const c_char, place: *mut PD_Place, dtype: PD_DataType, seconds: f64, status: *mut PD_Status);
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextInputAt(context: *mut PD_InferMetaContext, index: usize) -> *mut PD_MetaTensor;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextOutputAt(context: *mut PD_InferMetaContext, index: usize) -> *mut PD_MetaTensor;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextMultiInputAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextMultiOutputAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextBoolAttrAt(context: *mut PD_InferMetaContext, index: usize) -> bool;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextInt32AttrAt(context: *mut PD_InferMetaContext, index: usize) -> i32;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextInt64AttrAt(context: *mut PD_InferMetaContext, index: usize) -> i64;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextFloatAttrAt(context: *mut PD_InferMetaContext, index: usize) -> f32;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextDoubleAttrAt(context: *mut PD_InferMetaContext, index: usize) -> f64;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextStringAttrAt(context: *mut PD_InferMetaContext, index: usize) -> *mut c_char;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextScalarAttrAt(context: *mut PD_InferMetaContext, index: usize) -> *mut PD_Scalar;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextIntArrayAttrAt(context: *mut PD_InferMetaContext, index: usize) -> *mut PD_IntArray;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextDataTypeAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_DataType;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextDataLayoutAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_DataLayout;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextPlaceAttrAt(context: *mut PD_InferMetaContext, index: usize) -> *mut PD_Place;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListInt32AttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListInt64AttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListFloatAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListDoubleAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListBoolAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListStringAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/infer_meta_context.h>`.
    fn PD_InferMetaContextListScalarAttrAt(context: *mut PD_InferMetaContext, index: usize) -> PD_List;
    /// See `<pdplug/int_array.h>`.
    fn PD_IntArrayGetDataPointer(array: *mut PD_IntArray) -> PD_List;
    /// See `<pdplug/int_array.h>`.
    fn PD_IntArrayGetElementCount(array: *mut PD_IntArray) -> usize;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextGetDeviceContext(context: *mut PD_KernelContext) -> *mut PD_DeviceContext;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextInputAt(context: *mut PD_KernelContext, index: usize) -> *mut PD_Tensor;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextOutputAt(context: *mut PD_KernelContext, index: usize) -> *mut PD_Tensor;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextMultiInputAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextMultiOutputAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextBoolAttrAt(context: *mut PD_KernelContext, index: usize) -> bool;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextInt32AttrAt(context: *mut PD_KernelContext, index: usize) -> i32;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextInt64AttrAt(context: *mut PD_KernelContext, index: usize) -> i64;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextFloatAttrAt(context: *mut PD_KernelContext, index: usize) -> f32;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextDoubleAttrAt(context: *mut PD_KernelContext, index: usize) -> f64;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextStringAttrAt(context: *mut PD_KernelContext, index: usize) -> *mut c_char;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextScalarAttrAt(context: *mut PD_KernelContext, index: usize) -> *mut PD_Scalar;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextIntArrayAttrAt(context: *mut PD_KernelContext, index: usize) -> *mut PD_IntArray;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextDataTypeAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_DataType;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextDataLayoutAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_DataLayout;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextPlaceAttrAt(context: *mut PD_KernelContext, index: usize) -> *mut PD_Place;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListInt32AttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListInt64AttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListFloatAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListDoubleAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListBoolAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListStringAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextListScalarAttrAt(context: *mut PD_KernelContext, index: usize) -> PD_List;
    /// See `<pdplug/kernel_context.h>`.
    fn PD_KernelContextGetArgs(context: *mut PD_KernelContext) -> *const PD_KernelArgs;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_KernelKeyGetDataType(key: *mut PD_KernelKey, status: *mut PD_Status) -> PD_DataType;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_KernelKeyGetLayout(key: *mut PD_KernelKey, status: *mut PD_Status) -> PD_DataLayout;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_KernelGetArgsDef(kernel: *mut PD_Kernel, status: *mut PD_Status) -> *mut PD_KernelArgsDef;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_KernelArgsDefGetInputArgDefs(args: *mut PD_KernelArgsDef, status: *mut PD_Status) -> PD_List;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_KernelArgsDefGetOutputArgDefs(args: *mut PD_KernelArgsDef, status: *mut PD_Status) -> PD_List;
    /// See `<pdplug/kernel_def.h>`.
    fn PD_TensorArgDefSetDataType(arg: *mut PD_TensorArgDef, dtype: PD_DataType, status: *mut PD_Status);
    /// See `<pdplug/kernel_def.h>`.
    fn PD_TensorArgDefSetDataLayout(arg: *mut PD_TensorArgDef, layout: PD_DataLayout, status: *mut PD_Status);
    /// See `<pdplug/list.h>`.
    fn PD_DeletePointerList(list: PD_List);
    /// See `<pdplug/list.h>`.
    fn PD_DeleteUInt8List(list: PD_List);
    /// See `<pdplug/list.h>`.
    fn PD_DeleteInt32List(list: PD_List);
    /// See `<pdplug/list.h>`.
    fn PD_DeleteInt64List(list: PD_List);
    /// See `<pdplug/list.h>`.
    fn PD_DeleteFloat32List(list: PD_List);
    /// See `<pdplug/list.h>`.
    fn PD_DeleteFloat64List(list: PD_List);
    /// See `<pdplug/memory.h>`.
    fn PD_PlaceGetMemoryStats(place: *mut PD_Place, stats: *mut PD_MemoryStats, status: *mut PD_Status);
    /// See `<pdplug/memory.h>`.
    fn PD_PlaceResetMemoryPeaks(place: *mut PD_Place, status: *mut PD_Status);
    /// See `<pdplug/memory.h>`.
    fn PD_PlaceEmptyCache(place: *mut PD_Place, status: *mut PD_Status);
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_NewMetaTensor() -> *mut PD_MetaTensor;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_DeleteMetaTensor(tensor: *mut PD_MetaTensor);
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetPDDataType(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> PD_DataType;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetDataLayout(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> PD_DataLayout;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetNumDims(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetDim(tensor: *const PD_MetaTensor, index: usize, status: *mut PD_Status) -> i64;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetNumStrides(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorIsValid(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> bool;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetElementCount(tensor: *const PD_MetaTensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorGetStride(tensor: *const PD_MetaTensor, index: usize, status: *mut PD_Status) -> i64;
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorSetDims(tensor: *mut PD_MetaTensor, rank: i64, dims: *const i64, status: *mut PD_Status);
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorSetStrides(tensor: *mut PD_MetaTensor, rank: i64, strides: *const i64, status: *mut PD_Status);
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorSetDataType(tensor: *mut PD_MetaTensor, dtype: PD_DataType, status: *mut PD_Status);
    /// See `<pdplug/meta_tensor.h>`.
    fn PD_MetaTensorSetDataLayout(tensor: *mut PD_MetaTensor, layout: PD_DataLayout, status: *mut PD_Status);
    /// See `<pdplug/place.h>`.
    fn PD_PlaceIsHost(place: *mut PD_Place) -> bool;
    /// See `<pdplug/place.h>`.
    fn PD_PlaceGetDeviceId(place: *mut PD_Place) -> i8;
    /// See `<pdplug/place.h>`.
    fn PD_GetPlace(name: *const c_char, status: *mut PD_Status) -> *mut PD_Place;
    /// See `<pdplug/place.h>`.
    fn PD_GetPlaceAt(index: usize) -> *mut PD_Place;
    /// See `<pdplug/place.h>`.
    fn PD_PlaceGetName(place: *mut PD_Place) -> *const c_char;
    /// See `<pdplug/place.h>`.
    fn PD_PlaceGetDescription(place: *mut PD_Place, status: *mut PD_Status) -> *const c_char;
    /// See `<pdplug/program.h>`.
    fn PD_NewRecording(place: *mut PD_Place, status: *mut PD_Status) -> *mut PD_Recording;
    /// See `<pdplug/program.h>`.
    fn PD_DeleteRecording(recording: *mut PD_Recording);
    /// See `<pdplug/program.h>`.
    fn PD_PlaceIsRecording(place: *mut PD_Place, status: *mut PD_Status) -> bool;
    /// See `<pdplug/program.h>`.
    fn PD_PlaceRecordSeed(place: *mut PD_Place, draw: Option<unsafe extern "C" fn(user: *mut c_void) -> i32>, release: Option<unsafe extern "C" fn(user: *mut c_void)>, user: *mut c_void, status: *mut PD_Status) -> i32;
    /// See `<pdplug/program.h>`.
    fn PD_RecordingFinish(recording: *mut PD_Recording, inputs: *const *mut PD_Tensor, input_count: usize, outputs: *const *mut PD_Tensor, output_count: usize, flags: u32, status: *mut PD_Status) -> *mut PD_Program;
    /// See `<pdplug/program.h>`.
    fn PD_DeleteProgram(program: *mut PD_Program);
    /// See `<pdplug/program.h>`.
    fn PD_ProgramAccepts(program: *mut PD_Program, inputs: *const *mut PD_Tensor, input_count: usize, status: *mut PD_Status) -> bool;
    /// See `<pdplug/program.h>`.
    fn PD_ProgramReplay(program: *mut PD_Program, inputs: *const *mut PD_Tensor, input_count: usize, outputs: *const *mut PD_Tensor, output_count: usize, status: *mut PD_Status);
    /// See `<pdplug/program.h>`.
    fn PD_ProgramGetText(program: *mut PD_Program, stage: PD_ProgramStage, status: *mut PD_Status) -> *const c_char;
    /// See `<pdplug/program.h>`.
    fn PD_ProgramGetStats(program: *mut PD_Program, stats: *mut PD_ProgramStats, status: *mut PD_Status);
    /// See `<pdplug/properties.h>`.
    fn PD_PlaceGetProperties(place: *mut PD_Place, properties: *mut PD_DeviceProperties, status: *mut PD_Status);
    /// See `<pdplug/properties.h>`.
    fn PD_PlaceHasDataType(place: *mut PD_Place, dtype: PD_DataType, status: *mut PD_Status) -> bool;
    /// See `<pdplug/properties.h>`.
    fn PD_PlaceHasTimers(place: *mut PD_Place, status: *mut PD_Status) -> bool;
    /// See `<pdplug/properties.h>`.
    fn PD_PlaceHasCollectives(place: *mut PD_Place, status: *mut PD_Status) -> bool;
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterPhiKernel(op: *const c_char, backend: *const c_char, dtype: PD_DataType, layout: PD_DataLayout, input_count: usize, input_kinds: *mut PD_KernelArgumentType, attr_count: usize, attr_kinds: *mut PD_KernelArgumentType, output_count: usize, output_kinds: *mut PD_KernelArgumentType, define_args: Option<unsafe extern "C" fn(key: *const PD_KernelKey, kernel: *mut PD_Kernel)>, kernel: Option<unsafe extern "C" fn(context: *mut PD_KernelContext)>, eager_entry: *mut c_void);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterComposite(op: *const c_char, backend: *const c_char, dtype: PD_DataType, needs: *const c_char, input_count: usize, input_kinds: *const PD_KernelArgumentType, attr_count: usize, attr_kinds: *const PD_KernelArgumentType, output_count: usize, output_kinds: *const PD_KernelArgumentType, define: Option<unsafe extern "C" fn(context: *mut PD_KernelContext)>);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterOp(signature: *const c_char, infer: Option<unsafe extern "C" fn(context: *mut PD_InferMetaContext)>, flags: u32);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterOpGradient(op: *const c_char, gradient: *const c_char);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterOpServes(op: *const c_char, framework_op: *const c_char);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterPattern(pattern: *const c_char);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterArithmetic(flags: u32);
    /// See `<pdplug/registry.h>`.
    fn PD_RegisterOperator(op: *const c_char, input_count: usize, input_kinds: *mut PD_KernelArgumentType, attr_count: usize, attr_kinds: *mut PD_KernelArgumentType, output_count: usize, output_kinds: *mut PD_KernelArgumentType, infer: Option<unsafe extern "C" fn(context: *mut PD_InferMetaContext)>);
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetDataType(scalar: *mut PD_Scalar) -> PD_DataType;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetBoolData(scalar: *mut PD_Scalar) -> bool;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetInt8Data(scalar: *mut PD_Scalar) -> i8;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetInt16Data(scalar: *mut PD_Scalar) -> i16;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetInt32Data(scalar: *mut PD_Scalar) -> i32;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetInt64Data(scalar: *mut PD_Scalar) -> i64;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetUInt8Data(scalar: *mut PD_Scalar) -> u8;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetUInt16Data(scalar: *mut PD_Scalar) -> u16;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetUInt32Data(scalar: *mut PD_Scalar) -> u32;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetUInt64Data(scalar: *mut PD_Scalar) -> u64;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetFloat32Data(scalar: *mut PD_Scalar) -> f32;
    /// See `<pdplug/scalar.h>`.
    fn PD_ScalarGetFloat64Data(scalar: *mut PD_Scalar) -> f64;
    /// See `<pdplug/stream.h>`.
    fn PD_NewStream(place: *mut PD_Place, status: *mut PD_Status) -> PD_Stream;
    /// See `<pdplug/stream.h>`.
    fn PD_DeleteStream(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_PlaceGetCurrentStream(place: *mut PD_Place, status: *mut PD_Status) -> PD_Stream;
    /// See `<pdplug/stream.h>`.
    fn PD_PlaceSetCurrentStream(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_PlaceSynchronize(place: *mut PD_Place, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_StreamSynchronize(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_StreamIsDone(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status) -> bool;
    /// See `<pdplug/stream.h>`.
    fn PD_StreamIsCapturing(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status) -> bool;
    /// See `<pdplug/stream.h>`.
    fn PD_SetInterruptCheck(check: Option<unsafe extern "C" fn() -> bool>);
    /// See `<pdplug/stream.h>`.
    fn PD_NewEvent(place: *mut PD_Place, status: *mut PD_Status) -> PD_Event;
    /// See `<pdplug/stream.h>`.
    fn PD_DeleteEvent(place: *mut PD_Place, event: PD_Event, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_EventRecord(place: *mut PD_Place, event: PD_Event, stream: PD_Stream, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_EventIsDone(place: *mut PD_Place, event: PD_Event, status: *mut PD_Status) -> bool;
    /// See `<pdplug/stream.h>`.
    fn PD_EventSynchronize(place: *mut PD_Place, event: PD_Event, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_StreamWaitEvent(place: *mut PD_Place, stream: PD_Stream, event: PD_Event, status: *mut PD_Status);
    /// See `<pdplug/stream.h>`.
    fn PD_TensorUseOnStream(tensor: *const PD_Tensor, stream: PD_Stream, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_NewTensor() -> *mut PD_Tensor;
    /// See `<pdplug/tensor.h>`.
    fn PD_DeleteTensor(tensor: *mut PD_Tensor);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetPDDataType(tensor: *const PD_Tensor, status: *mut PD_Status) -> PD_DataType;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetDataLayout(tensor: *const PD_Tensor, status: *mut PD_Status) -> PD_DataLayout;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetElementCount(tensor: *const PD_Tensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetNumDims(tensor: *const PD_Tensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetDim(tensor: *const PD_Tensor, index: usize, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetNumStrides(tensor: *const PD_Tensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetStride(tensor: *const PD_Tensor, index: usize, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetOffset(tensor: *const PD_Tensor, status: *mut PD_Status) -> usize;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetByteSize(tensor: *const PD_Tensor, status: *mut PD_Status) -> i64;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetDataPointer(tensor: *const PD_Tensor, status: *mut PD_Status) -> *mut c_void;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetHolder(tensor: *const PD_Tensor, status: *mut PD_Status) -> *mut c_void;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorIsInitialized(tensor: *const PD_Tensor, status: *mut PD_Status) -> bool;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorIsValid(tensor: *const PD_Tensor, status: *mut PD_Status) -> bool;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorSetDims(tensor: *mut PD_Tensor, rank: i64, dims: *const i64, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorSetStrides(tensor: *mut PD_Tensor, rank: i64, strides: *const i64, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorSetOffset(tensor: *mut PD_Tensor, offset: i64, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorSetDataType(tensor: *mut PD_Tensor, dtype: PD_DataType, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorSetDataLayout(tensor: *mut PD_Tensor, layout: PD_DataLayout, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorShareDataWith(dst: *mut PD_Tensor, src: *const PD_Tensor, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetLoD(tensor: *const PD_Tensor, data: *mut PD_List, offset: *mut PD_List, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorResetLoD(tensor: *mut PD_Tensor, data: PD_List, offset: PD_List, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorShareLoDWith(dst: *mut PD_Tensor, src: *const PD_Tensor, status: *mut PD_Status);
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetPlace(tensor: *const PD_Tensor, status: *mut PD_Status) -> *mut PD_Place;
    /// See `<pdplug/tensor.h>`.
    fn PD_TensorGetView(tensor: *const PD_Tensor, status: *mut PD_Status) -> *const PD_TensorView;
    /// See `<pdplug/tensor_copy.h>`.
    fn PD_NewTensorTo(tensor: *const PD_Tensor, place: *mut PD_Place, dtype: PD_DataType, format: PD_MemoryFormat, flags: u32, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_copy.h>`.
    fn PD_TensorCopy(dst: *mut PD_Tensor, src: *const PD_Tensor, flags: u32, status: *mut PD_Status);
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorOn(place: *mut PD_Place, dtype: PD_DataType, rank: i64, dims: *const i64, strides: *const i64, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorPinned(place: *mut PD_Place, dtype: PD_DataType, rank: i64, dims: *const i64, strides: *const i64, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorFromMemory(place: *mut PD_Place, dtype: PD_DataType, rank: i64, dims: *const i64, strides: *const i64, data: *mut c_void, flags: u32, release: Option<unsafe extern "C" fn(owner: *mut c_void)>, owner: *mut c_void, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_TensorSetMemory(tensor: *mut PD_Tensor, place: *mut PD_Place, dtype: PD_DataType, rank: i64, dims: *const i64, strides: *const i64, data: *mut c_void, flags: u32, status: *mut PD_Status);
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorOnStorageAt(place: *mut PD_Place, address: *const c_void, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorAsStrided(base: *const PD_Tensor, rank: i64, dims: *const i64, strides: *const i64, offset: i64, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/tensor_factory.h>`.
    fn PD_NewTensorList(tensors: *const *mut PD_Tensor, count: usize, status: *mut PD_Status) -> *mut PD_Tensor;
    /// See `<pdplug/timestamp.h>`.
    fn PD_NewTimestamp(place: *mut PD_Place, stream: PD_Stream, status: *mut PD_Status) -> *mut PD_Timestamp;
    /// See `<pdplug/timestamp.h>`.
    fn PD_DeleteTimestamp(timestamp: *mut PD_Timestamp);
    /// See `<pdplug/timestamp.h>`.
    fn PD_TimestampGetSecondsSince(end: *const PD_Timestamp, start: *const PD_Timestamp, status: *mut PD_Status) -> f64;
}

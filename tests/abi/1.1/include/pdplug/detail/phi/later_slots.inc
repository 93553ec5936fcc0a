/* The members of C_DeviceInterface that only Paddle calls, as Paddle 3.3 has them. */

/* Properties. */
C_Status (*get_compute_capability)(C_Device, size_t*);
C_Status (*get_device_properties)(C_Device, void*);
C_Status (*get_runtime_version)(C_Device, size_t*);
C_Status (*get_driver_version)(C_Device, size_t*);
C_Status (*get_multi_process)(C_Device, size_t*);
C_Status (*get_max_threads_per_mp)(C_Device, size_t*);
C_Status (*get_max_threads_per_block)(C_Device, size_t*);
C_Status (*get_max_grid_dim_size)(C_Device, std::array<unsigned, 3>*);
C_Status (*is_float16_supported)(C_Device, bool*);
C_Status (*is_bfloat16_supported)(C_Device, bool*);
C_Status (*is_dnn_supported)(C_Device, bool*);
C_Status (*init_eigen_device)(C_Place, C_EigenDevice*, C_Stream, C_Allocator);
C_Status (*destroy_eigen_device)(C_Device, C_EigenDevice*);
void* reserved_info_api[8];

/* Collectives. */
C_Status (*xccl_get_comm_name)(C_CCLComm, char*);
C_Status (*xccl_get_unique_id_size)(size_t*);
C_Status (*xccl_get_unique_id)(C_CCLRootId*);
C_Status (*xccl_comm_init_rank)(size_t, C_CCLRootId*, size_t, C_CCLComm*);
C_Status (*xccl_destroy_comm)(C_CCLComm);
C_Status (*xccl_all_reduce)(void*, void*, size_t, C_DataType, C_CCLReduceOp, C_CCLComm, C_Stream);
C_Status (*xccl_broadcast)(void*, size_t, C_DataType, size_t, C_CCLComm, C_Stream);
C_Status (*xccl_reduce)(void*, void*, size_t, C_DataType, C_CCLReduceOp, size_t, C_CCLComm,
                        C_Stream);
C_Status (*xccl_all_gather)(void*, void*, size_t, C_DataType, C_CCLComm, C_Stream);
C_Status (*xccl_reduce_scatter)(void*, void*, size_t, C_DataType, C_CCLReduceOp, C_CCLComm,
                                C_Stream);
C_Status (*xccl_group_start)();
C_Status (*xccl_group_end)();
C_Status (*xccl_send)(void*, size_t, C_DataType, size_t, C_CCLComm, C_Stream);
C_Status (*xccl_recv)(void*, size_t, C_DataType, size_t, C_CCLComm, C_Stream);
C_Status (*xccl_all_to_all)(const void**, const size_t*, const C_DataType*, void**, const size_t*,
                            const C_DataType*, size_t, size_t, C_CCLComm, C_Stream);
void* reserved_ccl_api[8];

/* Profiling. */
C_Status (*profiler_initialize)(C_Profiler, void**);
C_Status (*profiler_finalize)(C_Profiler, void*);
C_Status (*profiler_prepare_tracing)(C_Profiler, void*);
C_Status (*profiler_start_tracing)(C_Profiler, void*);
C_Status (*profiler_stop_tracing)(C_Profiler, void*);
C_Status (*profiler_collect_trace_data)(C_Profiler, uint64_t, void*);
void* reserved_profiler_api[8];

/* BLAS handles. */
C_Status (*init_blas_handle)(C_Device, C_BLASHandle*, C_Stream);
C_Status (*blas_set_math_mode)(C_Device, C_BLASHandle, int);
C_Status (*init_blaslt_handle)(C_Device, C_BLASLtHandle*);
C_Status (*destroy_blas_handle)(C_Device, C_BLASHandle);
C_Status (*destroy_blaslt_handle)(C_Device, C_BLASLtHandle);

/* Graphs. The misspellings are Paddle's. */
C_Status (*cuda_stream_begin_capture)(C_Device, C_Stream, C_StreamCaptureMode);
C_Status (*cuda_stream_end_captrue)(C_Device, C_Stream, C_CudaGraph*);
C_Status (*cuda_graph_launch)(C_Device, C_GraphExec, C_Stream);
C_Status (*cuda_graph_destroy)(C_CudaGraph);
C_Status (*cuda_graph_exec_destroy)(C_GraphExec);
C_Status (*cuda_graph_instantiate)(C_GraphExec*, C_CudaGraph*, void**, char*, size_t);
C_Status (*cuda_graph_get_nodes)(C_CudaGraph, C_CudaGraphNode*, size_t*);
C_Status (*cuda_stream_capture_info)(C_Device, C_Stream, C_StreamCaptureStatus*,
                                     unsigned long long*, C_CudaGraph*, C_CudaGraphNode*, void**,
                                     size_t*);
C_Status (*get_parameter_setter_for_exec_graph)(C_CudaGraph, C_GraphHookManager*);
C_Status (*cuda_graph_debug_dot_print)(C_CudaGraph, const char*, unsigned);
C_Status (*cuda_thread_exchange_stream_capthure_mode)(C_StreamCaptureMode*);

C_Status (*blas_axpby)(C_Device, C_Stream, C_DataType, size_t, float, void*, float, void*);
void* reserved_other_api[7];

// One of the simulator's two devices, in the form that pd::Plugin::device takes.
#pragma once

#include <pdplug/plugin.hpp>

#include "sim/communicator.hpp"
#include "sim/stream.hpp"

namespace sim {

class Device {
 public:
  explicit Device(int id);
  static int count() { return kCount; }
  static std::string describe(int id);
  static void get_device_properties(int, PD_DeviceProperties& properties);
  static bool device_has_dtype(int, PD_DataType) { return true; }  // as the CPU's kernels do

  void* allocate(size_t bytes) { return memory_.allocate(bytes); }
  void deallocate(void* data, size_t) { memory_.deallocate(data); }
  void* allocate_pinned(size_t bytes) { return sim::allocate_pinned(bytes); }
  void deallocate_pinned(void* data, size_t) { sim::deallocate_pinned(data); }
  pd::MemoryInfo memory_info();
  void set_bytes(void* data, unsigned char value, size_t bytes);

  // Like a real driver's, these wait for no stream, and fail on a thread that is capturing.
  void copy_to_device(void* dst, const void* src, size_t bytes);
  void copy_to_host(void* dst, const void* src, size_t bytes);
  void copy_within(void* dst, const void* src, size_t bytes) { copy_to_peer(id_, dst, src, bytes); }
  void copy_to_peer(int peer, void* dst, const void* src, size_t bytes);

  // As in CUDA, host memory that is not pinned has been read or written by the time that these
  // return.
  void copy_to_device_async(void* dst, const void* src, size_t bytes, Stream* stream);
  void copy_to_host_async(void* dst, const void* src, size_t bytes, Stream* stream);
  void copy_within_async(void* dst, const void* src, size_t bytes, Stream* stream) {
    copy_to_peer_async(id_, dst, src, bytes, stream);
  }
  void copy_to_peer_async(int peer, void* dst, const void* src, size_t bytes, Stream* stream);

  Stream* create_stream();
  void destroy_stream(Stream* stream);
  void synchronize_stream(Stream* stream);
  void report_stream_failure(Stream* stream) { live(stream)->report_failure(); }
  void synchronize();

  Event* create_event();
  void destroy_event(Event* event) { delete event; }
  void record_event(Event* event, Stream* stream);
  bool event_is_done(Event* event);
  void synchronize_event(Event* event);
  void wait_event(Event* event, Stream* stream) { live(stream)->wait_for(event->point()); }
  Event* create_timing_event();
  double elapsed_seconds(Event* start, Event* end);

  void begin_capture(Stream* stream);
  Graph* end_capture(Stream* stream);
  void launch_graph(Graph* graph, Stream* stream);
  void destroy_graph(Graph* graph);

  void make_communicator_id(void* id) { sim::make_communicator_id(id); }
  Communicator* create_communicator(const void* id, int rank, int rank_count, double timeout) {
    return new Communicator(id, rank, rank_count, timeout);
  }
  void abort_communicator(Communicator* group) { group->abort(); }
  void check_communicator(Communicator* group) { group->check(); }
  void destroy_communicator(Communicator* group) { delete group; }
  void all_reduce(void* dst, const void* src, size_t count, pd::DataType dtype, PD_ReduceOp op,
                  Communicator* group, Stream* stream) {
    group->queue(*live(stream), {Operation::kAllReduce, count * pd::size_of(dtype), dtype, op}, dst,
                 src);
  }
  void reduce_scatter(void* dst, const void* src, size_t count, pd::DataType dtype, PD_ReduceOp op,
                      Communicator* group, Stream* stream) {
    group->queue(*live(stream), {Operation::kReduceScatter, count * pd::size_of(dtype), dtype, op},
                 dst, src);
  }
  void all_gather(void* dst, const void* src, size_t bytes, Communicator* group, Stream* stream) {
    group->queue(*live(stream), {Operation::kAllGather, bytes}, dst, src);
  }
  void all_to_all(void* dst, const void* src, size_t bytes, Communicator* group, Stream* stream) {
    group->queue(*live(stream), {Operation::kAllToAll, bytes}, dst, src);
  }
  void broadcast(void* data, size_t bytes, int root, Communicator* group, Stream* stream) {
    Operation operation{Operation::kBroadcast, bytes};
    operation.root = root;
    group->queue(*live(stream), operation, data, data);
  }
  void send_and_receive(pd::Span<PD_Message> sends, pd::Span<PD_Message> receives,
                        Communicator* group, Stream* stream) {
    group->queue_messages(*live(stream), sends, receives);
  }

  // The stream behind a handle from either device. Throws if it has been destroyed, or never was
  // one.
  static std::shared_ptr<Stream> find_stream(Stream* handle);

 private:
  static constexpr int kCount = 2;

  // As find_stream, for this device's streams alone.
  std::shared_ptr<Stream> live(Stream* handle);
  std::vector<std::shared_ptr<Stream>> own_streams();
  void refuse_if_thread_captures();
  std::shared_ptr<Graph> live(Graph* handle);

  int id_;
  Memory& memory_;
  std::mutex graphs_mutex_;
  std::map<Graph*, std::shared_ptr<Graph>> graphs_;
};

}  // namespace sim

// One device's streams by native handle, and each thread's current one.
#pragma once

#include <unordered_map>

#include "device/stream.hpp"

namespace pdplug {

class StreamSet {
 public:
  explicit StreamSet(Device& device) : device_(device) {}
  void create_default();

  C_Stream create();
  // One on which the runtime captures native graphs. destroy() ends it too.
  OpenStream create_for_capture();
  // Held during each such capture. CUDA fails both it and any wait for the whole device meanwhile.
  std::recursive_mutex& capture_mutex() { return capture_mutex_; }
  // With `report` false, a failure of its work is kept for a later caller.
  void destroy(C_Stream native, bool report);

  // Null is the default stream. A handle that we did not create is taken as another library's.
  OpenStream open(C_Stream native);

  // The calling thread's current stream. It stays open until this thread sets another.
  Stream& current();
  void set_current(C_Stream native);
  Stream& default_stream() { return *default_; }

  // Makes a stream the thread's current one for as long as this lasts.
  class Borrowed {
   public:
    explicit Borrowed(Stream& stream);
    ~Borrowed();
    Borrowed(const Borrowed&) = delete;
    Borrowed& operator=(const Borrowed&) = delete;

   private:
    StreamSet& set_;
    OpenStream other_;
  };

  // Both wait for the whole device. The first throws only what the driver reports. The second also
  // throws a failure that was kept, or one of another device whose results were used here.
  void wait_for_device();
  void synchronize_device();

  // Keeps the failures that the driver will give without a wait.
  void poll_failures();

 private:
  template <class Keep>
  C_Stream create_native(Keep&& keep);
  std::shared_ptr<Stream> adopt(C_Stream native, Stream::Owner owner);
  std::vector<std::shared_ptr<Stream>> all();
  OpenStream& current_slot();

  Device& device_;
  std::shared_ptr<Stream> default_;  // never closed, so never destroyed
  std::mutex mutex_;
  std::unordered_map<C_Stream, std::shared_ptr<Stream>> known_;
  size_t prune_at_ = 64;
  std::recursive_mutex capture_mutex_;
};

}  // namespace pdplug

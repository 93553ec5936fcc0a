#include "provider/stream.hpp"

#include <pdplug/stream.hpp>

namespace pd::onnx {
namespace {

class Notification : public OrtSyncNotificationImpl {
 public:
  explicit Notification(StreamRef stream)
      : OrtSyncNotificationImpl(no_callbacks<OrtSyncNotificationImpl>()),
        stream_(stream),
        event_(stream.place) {
    Release = [](OrtSyncNotificationImpl* self) noexcept { delete of(self); };
    Activate = [](OrtSyncNotificationImpl* self) noexcept {
      return guarded([&] { of(self)->event_.record(of(self)->stream_); });
    };
    WaitOnHost = [](OrtSyncNotificationImpl* self) noexcept {
      return guarded([&] { of(self)->event_.synchronize(); });
    };
    WaitOnDevice = [](OrtSyncNotificationImpl* self, OrtSyncStream* waiting) noexcept {
      return guarded([&] { of(self)->wait_on(waiting); });
    };
  }

 private:
  static Notification* of(OrtSyncNotificationImpl* self) {
    return static_cast<Notification*>(self);
  }

  // A node of ONNX Runtime's CPU has no stream.
  void wait_on(OrtSyncStream* waiting) const {
    if (!waiting) return event_.synchronize();
    void* handle = Ort::GetApi().SyncStream_GetHandle(waiting);
    StreamRef{stream_.place, static_cast<PD_Stream>(handle)}.wait(event_);
  }

  StreamRef stream_;
  Event event_;
};

class SyncStream : public OrtSyncStreamImpl {
 public:
  explicit SyncStream(Place place)
      : OrtSyncStreamImpl(no_callbacks<OrtSyncStreamImpl>()), stream_(place) {
    Release = [](OrtSyncStreamImpl* self) noexcept { delete of(self); };
    GetHandle = [](OrtSyncStreamImpl* self) noexcept -> void* {
      return of(self)->stream_.handle();
    };
    CreateNotification = [](OrtSyncStreamImpl* self, OrtSyncNotificationImpl** result) noexcept {
      return guarded([&] { *result = of(self)->new_notification(); });
    };
    OnSessionRunEnd = [](OrtSyncStreamImpl* self) noexcept {
      return guarded([&] { of(self)->stream_.synchronize(); });
    };
    // ONNX Runtime drops this one's status. A wait for an event leaves a failure for the reader.
    Flush = [](OrtSyncStreamImpl* self) noexcept {
      return guarded([&] {
        const Stream& stream = of(self)->stream_;
        if (stream.is_done()) return;
        const Event end(stream.place());
        end.record(stream);
        end.synchronize();
      });
    };
  }

 private:
  static SyncStream* of(OrtSyncStreamImpl* self) { return static_cast<SyncStream*>(self); }
  Notification* new_notification() const { return new Notification(stream_); }

  Stream stream_;
};

}  // namespace

OrtSyncStreamImpl* new_stream(Place place) { return new SyncStream(place); }

bool keeps_failures_apart(Place place) {
  const std::string_view name = place.name(), type = name.substr(0, name.find(':'));
  for (size_t i = 0; const PD_PluginInfo* plugin = PD_GetPluginAt(i); ++i) {
    if (plugin->device_type == type)
      return !plugin->device_table->create_stream ||
             plugin->device_extension->report_stream_failure;
  }
  return false;
}

}  // namespace pd::onnx

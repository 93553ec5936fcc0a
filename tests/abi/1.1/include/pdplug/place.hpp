// Places, and loading the plugins that provide them.
#ifndef PDPLUG_PLACE_HPP
#define PDPLUG_PLACE_HPP

#include <pdplug/error.hpp>

#include <vector>

namespace pd {

// A device, or the host. Places last as long as the process, so this is a plain value.
class Place {
 public:
  explicit Place(PD_Place* handle) : handle_(handle) {}
  // "cpu", "sim:1", "cuda". Loads the plugin of that name if need be.
  Place(const char* name) : handle_(checked(PD_GetPlace, name)) {}
  Place(const std::string& name) : Place(name.c_str()) {}

  static Place host() { return Place(PD_GetPlaceAt(0)); }

  PD_Place* handle() const { return handle_; }
  bool is_host() const { return PD_PlaceIsHost(handle_); }
  int id() const { return PD_PlaceGetDeviceId(handle_); }
  const char* name() const { return PD_PlaceGetName(handle_); }
  const char* description() const { return checked(PD_PlaceGetDescription, handle_); }

  // Waits for every stream of the device.
  void synchronize() const { checked(PD_PlaceSynchronize, handle_); }
  void empty_cache() const { checked(PD_PlaceEmptyCache, handle_); }
  PD_MemoryStats memory_stats() const {
    PD_MemoryStats stats{};
    stats.size = sizeof stats;
    checked(PD_PlaceGetMemoryStats, handle_, &stats);
    return stats;
  }
  PD_DeviceProperties properties() const {
    PD_DeviceProperties properties{};
    properties.size = sizeof properties;
    checked(PD_PlaceGetProperties, handle_, &properties);
    return properties;
  }
  bool has_dtype(PD_DataType dtype) const { return checked(PD_PlaceHasDataType, handle_, dtype); }

  friend bool operator==(Place a, Place b) { return a.handle_ == b.handle_; }
  friend bool operator!=(Place a, Place b) { return !(a == b); }
  friend std::ostream& operator<<(std::ostream& out, Place place) { return out << place.name(); }

 private:
  PD_Place* handle_;
};

// See PD_LoadPlugin. The result lasts as long as the process.
inline const PD_PluginInfo& load_plugin(const std::string& path_or_name) {
  return *checked(PD_LoadPlugin, path_or_name.c_str());
}

// The places loaded so far, the host first.
inline std::vector<Place> places() {
  std::vector<Place> result;
  while (PD_Place* place = PD_GetPlaceAt(result.size())) result.emplace_back(place);
  return result;
}

}  // namespace pd

#endif

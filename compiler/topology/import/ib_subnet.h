// An InfiniBand subnet, as either output of ibnetdiscover describes it.
#pragma once

#include <map>

#include "compiler/topology/import/foreign_file.h"

namespace collc::importing {

struct IbDevice {
  int line;
  bool is_adapter;
  std::string id;
  std::string_view description;
  std::string system{};  ///< a GUID that the functions of one card share

  std::string_view card() const { return system.empty() ? id : system; }
  /// SHARP's reduction engines show as adapters, but are parts of switches.
  bool is_in_host() const { return is_adapter && !description.ends_with("Aggregation Node"); }
};

struct IbPort {
  std::string device;
  int number;
  auto operator<=>(const IbPort&) const = default;
};

struct IbCable {
  int line;
  IbPort near;
  IbPort far;
  std::optional<double> rate;
};

struct Subnet {
  /// Both of a cable's ends list it. Refuses a port with two cables, and a subnet that is too large.
  void add_cable(const ForeignFile& file, IbCable cable);
  LinkList wire_up(ForeignFile& file) const;

  std::map<std::string, IbDevice> devices;  ///< by id
  std::vector<IbCable> cables;
  std::map<IbPort, std::size_t> plugged;  ///< the index of the cable in each port
};

/// Bytes a second of data, after the line code, for a word such as 4xEDR.
std::optional<double> rate_of_port(std::string_view word);
/// A host describes its adapters as "n01 mlx5_0". Until it does, they have their maker's words.
std::optional<std::string_view> host_in(std::string_view description);

inline constexpr int kLastIbPort = 255;

}  // namespace collc::importing

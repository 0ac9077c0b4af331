#include "runtime/python/buffer.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/kernels/data_type.h"

namespace collc::python {
namespace {

using enum DataType;

/// By the format of Python's `struct`. What the kernels cannot add, they can still move.
DataType type_for(std::string_view format, std::size_t bytes) {
  constexpr char kOwnOrder = std::endian::native == std::endian::little ? '<' : '>';
  if (format.starts_with('@') || format.starts_with('=') || format.starts_with(kOwnOrder))
    format.remove_prefix(1);
  const auto among = [&](std::initializer_list<DataType> types) {
    const auto* found = std::ranges::find_if(types, [&](DataType type) { return size_of(type) == bytes; });
    return found != types.end() ? *found : opaque;
  };
  if (format == "Zf" || format == "Zd" || format == "Zg")
    return among({complex64, complex128, complex_long_double});
  const auto is_one_of = [&](std::string_view codes) {
    return format.size() == 1 && codes.find(format[0]) != std::string_view::npos;
  };
  if (is_one_of("efdg")) return among({float32, float64, float16, long_double});
  if (is_one_of("bhilqn")) return among({int8, int16, int32, int64});
  if (is_one_of("BHILQNc")) return among({uint8, uint16, uint32, uint64});
  return format == "?" ? boolean : opaque;
}

/// The names of a structure's fields stand between colons.
bool holds_objects(std::string_view format) {
  bool is_in_name = false;
  return std::ranges::any_of(format, [&](char code) { return !(is_in_name ^= code == ':') && code == 'O'; });
}

}  // namespace

Buffer::Buffer(PyObject* object, Access access, std::string_view type) {
  if (object == Py_None) return;
  if (!type.empty()) elements_.type = parse_type(type);
  if (PyObject_GetBuffer(object, &view_, PyBUF_RECORDS_RO) != 0) throw PythonError();
  const std::string fault = take_elements(access, type);
  if (fault.empty()) return;
  PyBuffer_Release(&view_);
  throw UsageError(fmt::format("the {} {}", access == Access::read ? "input" : "output", fault));
}

std::string Buffer::take_elements(Access access, std::string_view type) {
  const std::string_view format = view_.format != nullptr ? view_.format : "B";
  if (access == Access::write && view_.readonly != 0) return "is read-only";
  if (PyBuffer_IsContiguous(&view_, 'C') == 0)
    return "is not contiguous in C order; numpy.ascontiguousarray makes a copy that is";
  if (holds_objects(format)) return "holds Python objects, which mean nothing in another process";
  const auto total = static_cast<std::size_t>(view_.len);
  const std::size_t each = !type.empty() ? size_of(elements_.type) : std::max<std::size_t>(view_.itemsize, 1);
  if (total % each != 0) return fmt::format("has {} bytes, which is no whole number of {}", total, type);
  elements_ = {view_.buf, total / each, type.empty() ? type_for(format, each) : elements_.type,
               static_cast<std::uint32_t>(each)};
  return "";
}

}  // namespace collc::python

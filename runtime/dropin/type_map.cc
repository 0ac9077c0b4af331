#include "runtime/dropin/type_map.h"

#include <algorithm>

namespace collc::dropin {
namespace {

/// Calls `visit(index, begin, end)` for each unit of `size` bytes that the range touches.
template <class Visit>
void for_each_unit(std::size_t size, std::size_t begin, std::size_t end, Visit visit) {
  for (std::size_t index = begin / size; index * size < end; ++index)
    visit(static_cast<std::ptrdiff_t>(index), std::max(begin, index * size) - index * size,
          std::min(end - index * size, size));
}

/// The packed bytes `begin..end` of endless rows: the end of one, some whole ones, and the start of another.
void visit_rows(Rows all, std::size_t begin, std::size_t end, const TypeMap::Visitor& visitor) {
  if (all.stride == static_cast<std::ptrdiff_t>(all.width))
    return visitor({all.offset + static_cast<std::ptrdiff_t>(begin), end - begin, 0, 1});
  while (begin < end) {
    const std::size_t within = begin % all.width;
    const std::size_t width = std::min(all.width - within, end - begin);
    const std::size_t count = width == all.width ? (end - begin) / width : 1;
    visitor({all.offset + static_cast<std::ptrdiff_t>(begin / all.width) * all.stride +
                 static_cast<std::ptrdiff_t>(within),
             width, all.stride, count});
    begin += width * count;
  }
}

}  // namespace

TypeMap::TypeMap(std::vector<Part> parts, std::ptrdiff_t extent) : extent_(extent) {
  std::erase_if(
      parts, [](const Part& part) { return part.blocks == 0 || part.items == 0 || part.type->size() == 0; });
  if (!parts.empty()) start_ = parts[0].offset + parts[0].type->start();
  bool is_one_run = true;
  for (const Part& part : parts) {
    const std::size_t block_bytes = part.items * part.type->size();
    is_one_run &= part.type->is_gapless(part.items) &&
                  (part.blocks == 1 || part.stride == static_cast<std::ptrdiff_t>(block_bytes)) &&
                  part.offset + part.type->start() == start_ + static_cast<std::ptrdiff_t>(size_);
    span_ = span_.with(part.type->span(part.items).repeated(part.blocks, part.stride).shifted(part.offset));
    ends_.push_back(size_ += part.blocks * block_bytes);
  }
  if (!is_one_run) parts_ = std::move(parts);
}

TypeMap TypeMap::padded(Pointer fields) {
  TypeMap map(fields->extent(), fields->extent());
  map.span_ = fields->span_;
  map.fields_ = std::move(fields);
  return map;
}

void TypeMap::visit(std::ptrdiff_t base, std::size_t begin, std::size_t end, const Visitor& visitor) const {
  if (begin == end) return;
  if (parts_.empty()) return visit_rows({base + start_, size_, extent_, 0}, begin, end, visitor);
  for_each_unit(size_, begin, end, [&](std::ptrdiff_t item, std::size_t from, std::size_t to) {
    visit_item(base + item * extent_, from, to, visitor);
  });
}

void TypeMap::visit_item(std::ptrdiff_t base, std::size_t begin, std::size_t end,
                         const Visitor& visitor) const {
  for (auto index = std::ranges::upper_bound(ends_, begin) - ends_.begin(); begin < end;
       begin = ends_[index++]) {
    const Part& part = parts_[index];
    const std::size_t before = index == 0 ? 0 : ends_[index - 1];
    const std::size_t from = begin - before;
    const std::size_t to = std::min(end, ends_[index]) - before;
    const std::size_t block_bytes = part.items * part.type->size();
    if (part.type->is_gapless(part.items)) {
      visit_rows({base + part.offset + part.type->start(), block_bytes, part.stride, 0}, from, to, visitor);
      continue;
    }
    for_each_unit(block_bytes, from, to, [&](std::ptrdiff_t block, std::size_t first, std::size_t last) {
      part.type->visit(base + part.offset + block * part.stride, first, last, visitor);
    });
  }
}

}  // namespace collc::dropin

#pragma once

#include <span>
#include <vector>

#include "compiler/support/range.h"
#include "compiler/verify/wait_order.h"

namespace collc {

/// For each cell of memory, its last write and the reads since. Given accesses in an order that respects all
/// waits, it names the *rivals* of each: the earlier ones that it must follow, or else race with.
class AccessHistory {
 public:
  explicit AccessHistory(int cells) : cells_(cells) {}

  void read(Node node, Range cells, std::vector<Node>& rivals) {
    for (Cell& cell : std::span(cells_).subspan(cells.begin, cells.size())) {
      add(cell.writer, rivals);
      reads_.push_back({node, cell.last_read});
      cell.last_read = static_cast<int>(reads_.size()) - 1;
    }
  }

  /// Each read was tested against the last write, so following the reads implies following that write.
  void write(Node node, Range cells, std::vector<Node>& rivals) {
    for (Cell& cell : std::span(cells_).subspan(cells.begin, cells.size())) {
      if (cell.last_read < 0) add(cell.writer, rivals);
      for (int read = cell.last_read; read >= 0; read = reads_[read].previous) add(reads_[read].node, rivals);
      cell = {.writer = node};
    }
  }

 private:
  /// The reads of a cell since its last write form a linked list.
  struct Read {
    Node node;
    int previous;
  };
  struct Cell {
    Node writer = kNoNode;
    int last_read = -1;
  };

  static void add(Node node, std::vector<Node>& rivals) {
    if (node != kNoNode && (rivals.empty() || rivals.back() != node)) rivals.push_back(node);
  }

  std::vector<Cell> cells_;
  std::vector<Read> reads_;
};

}  // namespace collc

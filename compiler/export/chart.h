// A picture of who waits for whom: a row for each lane, a box for each step, and time running to the right.
#pragma once

#include <string>
#include <vector>

#include "compiler/verify/verify.h"
#include "compiler/verify/wait_order.h"

namespace collc {

/// Its nodes are numbered rank by rank, and lane by lane.
class Chart {
 public:
  enum class Wait : std::uint8_t { lane, dependency, message };
  enum class Work : std::uint8_t { other, transfer, reduction };
  struct Box {
    std::string heading;
    std::string operand;
    std::string tooltip;
    Work work;
  };

  virtual ~Chart() = default;

  virtual int size() const = 0;
  virtual StepId id_of(Node node) const = 0;
  virtual Node node_of(StepId id) const = 0;
  /// It rises along a lane.
  virtual int column_of(Node node) const = 0;
  virtual std::vector<std::pair<Node, Wait>> waits_of(Node node) const = 0;
  virtual Box box_of(Node node) const = 0;
  virtual std::string label_of_row(StepId id) const = 0;
  virtual std::string name() const = 0;
  /// Lines of DOT text, each after a break.
  virtual std::string_view legend() const = 0;
  /// What else to do if there is too much to draw.
  virtual std::string_view remedy() const = 0;
};

/// As `draw_steps` does.
std::string draw_chart(const Chart& chart, const Report& report, const std::vector<int>& ranks);

}  // namespace collc

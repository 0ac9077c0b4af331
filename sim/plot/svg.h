#pragma once

#include <string>
#include <string_view>

namespace collc {

/// A picture on a white ground, in pixels from the top left.
class Svg {
 public:
  Svg(double width, double height);

  /// `anchor` is "start", "middle" or "end".
  void text(double x, double y, std::string_view content, std::string_view anchor = "start",
            double size = 12);
  void line(double x1, double y1, double x2, double y2, std::string_view colour, double width = 1,
            bool dashed = false);
  void box(double x, double y, double width, double height, std::string_view colour,
           std::string_view tooltip = "");
  void dot(double x, double y, std::string_view colour);
  std::string finish() const { return body_ + "</svg>\n"; }

 private:
  std::string body_;
};

}  // namespace collc

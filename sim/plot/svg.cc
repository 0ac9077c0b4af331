#include "sim/plot/svg.h"

#include <fmt/core.h>

#include "compiler/support/text.h"

namespace collc {

Svg::Svg(double width, double height)
    : body_(fmt::format(
          R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
          R"(font-family="Helvetica, Arial, sans-serif">)"
          "\n",
          width, height)) {
  box(0, 0, width, height, "#ffffff");
}

void Svg::text(double x, double y, std::string_view content, std::string_view anchor, double size) {
  body_ +=
      fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="{}" fill="#1f2328">{}</text>)"
                  "\n",
                  x, y, anchor, size, xml_escaped(content));
}

void Svg::line(double x1, double y1, double x2, double y2, std::string_view colour, double width,
               bool dashed) {
  body_ +=
      fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" stroke="{}" stroke-width="{}"{}/>)"
                  "\n",
                  x1, y1, x2, y2, colour, width, dashed ? R"( stroke-dasharray="4 3")" : "");
}

void Svg::box(double x, double y, double width, double height, std::string_view colour,
              std::string_view tooltip) {
  body_ +=
      fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"{})"
                  "\n",
                  x, y, width, height, colour,
                  tooltip.empty() ? "/>" : fmt::format("><title>{}</title></rect>", xml_escaped(tooltip)));
}

void Svg::dot(double x, double y, std::string_view colour) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.6" fill="{}"/>)"
                       "\n",
                       x, y, colour);
}

}  // namespace collc

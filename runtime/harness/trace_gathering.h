#pragma once

#include "runtime/engine/trace.h"
#include "runtime/harness/job.h"

namespace collc::cli {

/// Collective. Writes all ranks' events to one file on rank 0, with their clocks aligned.
void write_trace(Job& job, Tracer& tracer, const std::string& path, std::string_view title);

}  // namespace collc::cli

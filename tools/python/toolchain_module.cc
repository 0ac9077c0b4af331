// `collc._toolchain`: the compiler, the verifier and the simulator.
#include "runtime/python/objects.h"
// It must come first.
#include <future>
#include <thread>

#include "tools/python/requests.h"

namespace collc::python {
namespace {

/// It outlives a caller that is interrupted, until the work's next stage.
struct Job {
  ToolchainRequest request;
  std::vector<std::string> notes{};
  std::atomic<bool> is_abandoned = false;
};

ToolchainReply run_until_interrupted(const std::shared_ptr<Job>& job) {
  std::packaged_task<ToolchainReply()> task([job] { return serve(job->request); });
  std::future<ToolchainReply> reply = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    throw RunError("cannot start a thread: " + error.code().message());
  }
  const auto is_ready = [&] {
    const WithoutGil released;
    return reply.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  while (!is_ready()) {
    if (PyErr_CheckSignals() == 0) continue;
    job->is_abandoned = true;
    throw PythonError();
  }
  return reply.get();
}

/// Returns the result as JSON, and a schedule or None. Notes are appended to the list, even if it fails.
Object call(PyObject* arguments) {
  const char* function = nullptr;
  const char* json = nullptr;
  PyObject* schedule = nullptr;
  PyObject* notes = nullptr;
  parse(arguments, "ssOO", &function, &json, &schedule, &notes);
  const auto job = std::make_shared<Job>();
  job->request = {function, cli::Json::parse(json, nullptr, false),
                  schedule != Py_None ? unwrap<Compiled>(schedule) : nullptr,
                  [&notes = job->notes](std::string_view line) { notes.emplace_back(line); },
                  [&is_abandoned = job->is_abandoned](std::string_view /*stage*/) {
                    if (is_abandoned) throw RunError("interrupted");
                  }};
  if (job->request.arguments.is_discarded())
    throw UsageError("an argument is not valid Unicode, or not a finite number");
  const auto pass_notes_on = [&] {
    for (const std::string& note : job->notes) {
      if (PyList_Append(notes, bytes_object(note).get()) != 0) throw PythonError();
    }
  };
  ToolchainReply reply;
  try {
    reply = run_until_interrupted(job);
  } catch (const Error&) {
    pass_notes_on();
    throw;
  }
  pass_notes_on();
  const Object result = bytes_object(reply.result.dump(-1, ' ', false, cli::Json::error_handler_t::replace));
  return checked(PyTuple_Pack(2, result.get(), (reply.schedule ? wrap(reply.schedule) : none()).get()));
}

}  // namespace

PyMODINIT_FUNC PyInit__toolchain() {  // NOLINT(bugprone-reserved-identifier): Python asks for this name
  static std::array<PyMethodDef, 2> functions{{{"call", exposed<call>, METH_VARARGS, nullptr}}};
  return make_module("collc._toolchain", functions.data());
}

}  // namespace collc::python

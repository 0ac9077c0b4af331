// `collc._runtime`: what stands behind `collc.Communicator`.
#include "runtime/python/buffer.h"
// It must come first.
#include "compiler/compile.h"
#include "compiler/xml/xml_reader.h"
#include "runtime/core/directory_exchange.h"
#include "runtime/core/environment.h"
#include "runtime/core/flight_record.h"
#include "runtime/core/subteams.h"
#include "runtime/python/completions.h"
#include "runtime/python/signals.h"
#include "runtime/python/team_group.h"

namespace collc::python {
namespace {

using detail::Group;

struct Ranks {
  static constexpr const char* kCapsuleName = "collc.communicator";

  std::shared_ptr<Group> group;
};

struct Loaded {
  static constexpr const char* kCapsuleName = "collc.loaded_schedule";

  LoadedSchedule schedule;
};

/// It holds its buffers until the call has ended.
struct StartedRequest {
  static constexpr const char* kCapsuleName = "collc.request";

  StartedRequest(PyObject* from, PyObject* to, std::string_view type)
      : input(from, Buffer::Access::read, type), output(to, Buffer::Access::write, type) {}
  StartedRequest(const StartedRequest&) = delete;
  StartedRequest& operator=(const StartedRequest&) = delete;

  ~StartedRequest() {
    constexpr double kPatienceSeconds = 2;
    if (!group) return;
    try {
      const bool is_leaving = Py_IsInitialized() == 0 || PyErr_Occurred() != nullptr;
      const WithoutGil released;
      is_leaving ? group->team().wait_impatiently(*task, kPatienceSeconds) : group->team().wait(*task);
    } catch (const Error&) {
      // The communicator keeps the error, and raises it at the next call.
    }
  }

  Buffer input;
  Buffer output;
  std::shared_ptr<Group> group;
  Task::Pointer task;
};

/// Through a function of Python's, from our bytes to a list of every rank's; or through a directory.
class PythonBootstrap final : public Bootstrap {
 public:
  PythonBootstrap(int rank, int size, PyObject* exchange, double timeout, const std::string& job)
      : rank_(rank), size_(size) {
    if (PyCallable_Check(exchange) != 0) allgather_ = exchange;
    if (allgather_ == nullptr) directory_.emplace(rank, size, std::string(bytes_in(exchange)), timeout, job);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> allgather(std::string_view mine) override {
    if (directory_) return directory_->allgather(mine, check_signals);
    const WithGil gil;
    const Object result =
        checked(PyObject_CallFunctionObjArgs(allgather_, bytes_object(mine).get(), nullptr));
    const Object list = checked(PySequence_List(result.get()));
    std::vector<std::string> all;
    all.reserve(PyList_Size(list.get()));
    for (Py_ssize_t i = 0; i < PyList_Size(list.get()); ++i)
      all.emplace_back(bytes_in(PyList_GetItem(list.get(), i)));
    return all;
  }

 private:
  int rank_;
  int size_;
  PyObject* allgather_ = nullptr;
  std::optional<DirectoryExchange> directory_;
};

/// Besides looking for signals, a wait lets an MPI move its messages, which a peer may need before it can
/// join.
std::function<void()> while_waiting(PyObject* poll) {
  if (poll == Py_None) return check_signals;
  return [poll = Py_NewRef(poll)] {  // for ever, since a team may go without the GIL
    check_signals();
    if (Py_IsInitialized() == 0) return;
    const WithGil gil;
    if (PyErr_Occurred() == nullptr && !Object(PyObject_CallNoArgs(poll)))
      throw RunError("the call was interrupted by an exception");
  };
}

Object describe_ranks(Team::Owner team) {
  const int rank = team->rank();
  const int size = team->size();
  const Object capsule = wrap(std::make_shared<Ranks>(Ranks{std::make_shared<Group>(std::move(team))}));
  return checked(Py_BuildValue("Oii", capsule.get(), rank, size));
}

Object connect(PyObject* arguments) {
  int rank = 0;
  int size = 0;
  PyObject* exchange = nullptr;
  PyObject* poll = nullptr;
  const char* schedules = nullptr;
  const char* transport = nullptr;
  double timeout = 0;
  const char* job = nullptr;
  parse(arguments, "iiOOysds", &rank, &size, &exchange, &poll, &schedules, &transport, &timeout, &job);
  constexpr double kSetUpSeconds = 300;
  PythonBootstrap bootstrap(rank, size, exchange, timeout < 0 ? kSetUpSeconds : timeout, job);
  const std::function<void()> on_idle = while_waiting(poll);
  Team::Owner team;
  {
    const WithoutGil released;
    Consensus ranks(bootstrap);
    TeamOptions options =
        team_options(ranks, transport, timeout < 0 ? std::nullopt : std::optional(timeout), schedules);
    options.on_idle = on_idle;
    team = Team::connect(ranks, std::move(options));
  }
  return describe_ranks(std::move(team));
}

Object split_ranks(PyObject* arguments) {
  PyObject* parent = nullptr;
  int color = 0;
  int key = 0;
  parse(arguments, "Oii", &parent, &color, &key);
  Team& team = unwrap<Ranks>(parent)->group->team();
  return describe_ranks([&] {
    const WithoutGil released;
    return split(team, color, key);
  }());
}

Object load(PyObject* arguments) {
  PyObject* ranks = nullptr;
  const char* form = nullptr;
  PyObject* content = nullptr;
  int root = 0;
  parse(arguments, "OsOi", &ranks, &form, &content, &root);
  Group& group = *unwrap<Ranks>(ranks)->group;
  const std::string text(bytes_in(content));
  const auto make = [&, form = std::string_view(form)](const CompileOptions& options) {
    if (form == "xml") return parse_schedule(text, "schedule");
    return form == "source" ? compile_unverified(algorithm_from_text("<program>", text), options)
                            : load_unverified(text, options);
  };
  return wrap([&] {
    const WithoutGil released;
    return std::make_shared<Loaded>(Loaded{group.load(text, make, root)});
  }());
}

std::vector<std::ptrdiff_t> integers_in(PyObject* sequence) {
  const Object list = checked(PySequence_List(sequence));
  std::vector<std::ptrdiff_t> integers(PyList_Size(list.get()));
  for (Py_ssize_t i = 0; i < std::ssize(integers); ++i) {
    if ((integers[i] = PyNumber_AsSsize_t(PyList_GetItem(list.get(), i), PyExc_OverflowError)) == -1 &&
        PyErr_Occurred() != nullptr)
      throw PythonError();
  }
  return integers;
}

Object abort_ranks(PyObject* arguments) {
  PyObject* ranks = nullptr;
  parse(arguments, "O", &ranks);
  Team& team = unwrap<Ranks>(ranks)->group->team();
  {
    const WithoutGil released;
    team.abort();
  }
  return none();
}

Object shrink_ranks(PyObject* arguments) {
  PyObject* parent = nullptr;
  PyObject* listed = nullptr;
  parse(arguments, "OO", &parent, &listed);
  std::vector<int> excluded;
  for (const std::ptrdiff_t rank : integers_in(listed))
    excluded.push_back(static_cast<int>(std::clamp<std::ptrdiff_t>(rank, INT_MIN, INT_MAX)));
  Team& team = unwrap<Ranks>(parent)->group->team();
  return describe_ranks([&] {
    const WithoutGil released;
    return shrink(team, excluded);
  }());
}

Object world_ranks(PyObject* arguments) {
  PyObject* ranks = nullptr;
  parse(arguments, "O", &ranks);
  Object list = checked(PyList_New(0));
  for (const int rank : unwrap<Ranks>(ranks)->group->team().membership().world_ranks()) {
    if (PyList_Append(list.get(), checked(PyLong_FromLong(rank)).get()) != 0) throw PythonError();
  }
  return list;
}

/// From None, or a pair of counts and displacements, of which the second may be None.
std::optional<Counts> counts_in(PyObject* blocks) {
  if (blocks == Py_None) return std::nullopt;
  PyObject* counts = nullptr;
  PyObject* displacements = nullptr;
  parse(blocks, "OO", &counts, &displacements);
  return displacements == Py_None ? Counts(integers_in(counts))
                                  : Counts(integers_in(counts), integers_in(displacements));
}

/// A collective by name, or a loaded schedule. Unless it blocks, it returns a request.
Object call(PyObject* arguments) {
  PyObject* ranks = nullptr;
  PyObject* what = nullptr;
  PyObject* from = nullptr;
  PyObject* to = nullptr;
  const char* op_name = nullptr;
  int root = 0;
  const char* type = nullptr;
  int blocks = 0;
  PyObject* sent_blocks = Py_None;
  PyObject* received_blocks = Py_None;
  parse(arguments, "OOOOsizp|OO", &ranks, &what, &from, &to, &op_name, &root, &type, &blocks, &sent_blocks,
        &received_blocks);
  const std::shared_ptr<Group> group = unwrap<Ranks>(ranks)->group;
  const Loaded* loaded = PyBytes_Check(what) ? nullptr : unwrap<Loaded>(what).get();
  const CollectiveKind kind = loaded != nullptr ? CollectiveKind::unknown : parse_collective(bytes_in(what));
  const Operator op(parse_op(op_name));
  const std::optional<Counts> sent = counts_in(sent_blocks);
  const std::optional<Counts> received = counts_in(received_blocks);
  const auto request = std::make_shared<StartedRequest>(from, to, type != nullptr ? type : "");
  {
    const WithoutGil released;
    const CollectiveArgs args{kind,
                              request->input.input(),
                              request->output.output(),
                              root,
                              op,
                              Group::layout_of(sent ? &*sent : nullptr),
                              Group::layout_of(received ? &*received : nullptr)};
    const auto go = [&](auto&&... described) {
      blocks != 0 ? group->team().run(described...) : void(request->task = group->team().start(described...));
    };
    loaded != nullptr ? group->with_loaded(loaded->schedule, args, go) : go(args);
  }
  if (blocks != 0) return none();
  request->group = group;
  return wrap(request);
}

/// Whether the request has finished.
Object advance(PyObject* arguments) {
  PyObject* capsule = nullptr;
  int waits = 0;
  parse(arguments, "Op", &capsule, &waits);
  const StartedRequest& request = *unwrap<StartedRequest>(capsule);
  bool has_finished = true;
  {
    const WithoutGil released;
    waits != 0 ? request.group->team().wait(*request.task)
               : void(has_finished = request.group->team().test(*request.task));
  }
  return checked(PyBool_FromLong(has_finished ? 1 : 0));
}

Object interface(PyObject* /*arguments*/) {
  static RuntimeInterface functions{connect_process_group, write_with_flight_records};
  return checked(PyCapsule_New(&functions, RuntimeInterface::kCapsuleName, nullptr));
}

Object drain(PyObject* /*arguments*/) {
  {
    const WithoutGil released;
    Completions::instance().drain();
  }
  return none();
}

}  // namespace

PyMODINIT_FUNC PyInit__runtime() {  // NOLINT(bugprone-reserved-identifier): Python asks for this name
  static std::array<PyMethodDef, 11> functions{{{"connect", exposed<connect>, METH_VARARGS, nullptr},
                                                {"split", exposed<split_ranks>, METH_VARARGS, nullptr},
                                                {"abort", exposed<abort_ranks>, METH_VARARGS, nullptr},
                                                {"shrink", exposed<shrink_ranks>, METH_VARARGS, nullptr},
                                                {"world_ranks", exposed<world_ranks>, METH_VARARGS, nullptr},
                                                {"load", exposed<load>, METH_VARARGS, nullptr},
                                                {"call", exposed<call>, METH_VARARGS, nullptr},
                                                {"advance", exposed<advance>, METH_VARARGS, nullptr},
                                                {"interface", exposed<interface>, METH_NOARGS, nullptr},
                                                {"drain", exposed<drain>, METH_NOARGS, nullptr}}};
  return make_module("collc._runtime", functions.data());
}

}  // namespace collc::python

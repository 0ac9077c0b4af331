// What the extension modules share. They use only Python's stable ABI, so one build serves every version
// from 3.11 on, and needs no other package.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <memory>
#include <string>
#include <tuple>

#include "collc/error.h"

namespace collc::python {

/// Python's error indicator says what went wrong.
struct PythonError {};

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, DropReference>;

/// Takes the new reference that a function of Python's returned.
inline Object checked(PyObject* result) {
  if (result == nullptr) throw PythonError();
  return Object(result);
}

inline Object none() { return Object(Py_NewRef(Py_None)); }
inline Object bytes_object(std::string_view bytes) {
  return checked(PyBytes_FromStringAndSize(bytes.data(), std::ssize(bytes)));
}

inline std::string_view bytes_in(PyObject* object) {
  char* data = nullptr;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(object, &data, &size) != 0) throw PythonError();
  return {data, static_cast<std::size_t>(size)};
}

template <class... Values>
void parse(PyObject* arguments, const char* format, Values*... values) {
  if (PyArg_ParseTuple(arguments, format, values...) == 0) throw PythonError();
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  // Once the interpreter is ending, this ends any thread but the main one, by unwinding its stack.
  ~WithoutGil() noexcept(false) { PyEval_RestoreThread(state_); }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() = default;
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = PyGILState_Ensure();
};

/// A capsule that owns the value. `T::kCapsuleName` keeps one kind from being taken for another.
template <class T>
Object wrap(std::shared_ptr<T> value) {
  auto owner = std::make_unique<std::shared_ptr<T>>(std::move(value));
  Object capsule = checked(PyCapsule_New(owner.get(), T::kCapsuleName, [](PyObject* dying) {
    delete static_cast<std::shared_ptr<T>*>(PyCapsule_GetPointer(dying, T::kCapsuleName));
  }));
  std::ignore = owner.release();
  return capsule;
}

template <class T>
const std::shared_ptr<T>& unwrap(PyObject* capsule) {
  void* owner = PyCapsule_GetPointer(capsule, T::kCapsuleName);
  if (owner == nullptr) throw PythonError();
  return *static_cast<std::shared_ptr<T>*>(owner);
}

/// Its class in `collc`.
inline const char* class_of(const Error& error) {
  if (dynamic_cast<const ScheduleError*>(&error) != nullptr) return "ScheduleError";
  if (dynamic_cast<const UsageError*>(&error) != nullptr) return "UsageError";
  if (dynamic_cast<const PeerLostError*>(&error) != nullptr) return "PeerLostError";
  if (dynamic_cast<const AbortedError*>(&error) != nullptr) return "AbortedError";
  if (dynamic_cast<const TimeoutError*>(&error) != nullptr) return "TimeoutError";
  return dynamic_cast<const MismatchError*>(&error) != nullptr ? "MismatchError" : "RunError";
}

inline void set_error(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  const std::string_view message = error.what();
  const Object errors(PyImport_ImportModule("collc._errors"));
  const Object type(errors ? PyObject_GetAttrString(errors.get(), ours != nullptr ? class_of(*ours) : "Error")
                           : nullptr);
  const Object text(type ? PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace") : nullptr);
  const Object raised(text ? PyObject_CallFunctionObjArgs(type.get(), text.get(), nullptr) : nullptr);
  if (!raised) return;
  if (const auto* of_run = dynamic_cast<const RunError*>(&error)) {
    const Object absent(of_run->absent_rank() != RunError::kNoRank ? PyLong_FromLong(of_run->absent_rank())
                                                                   : Py_NewRef(Py_None));
    if (!absent || PyObject_SetAttrString(raised.get(), "absent_rank", absent.get()) != 0 ||
        PyObject_SetAttrString(raised.get(), "is_echo", of_run->is_echo() ? Py_True : Py_False) != 0)
      return;
  }
  PyErr_SetObject(type.get(), raised.get());
}

/// A function of a module. An error of Python's own, such as Ctrl-C, outranks the failure that it caused.
template <Object (*kFunction)(PyObject* arguments)>
PyObject* exposed(PyObject* /*module*/, PyObject* arguments) {
  try {
    return kFunction(arguments).release();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    if (PyErr_Occurred() == nullptr) set_error(error);
    return nullptr;
  }
}

/// The list of functions must end with an empty one, and last for ever.
inline PyObject* make_module(const char* name, PyMethodDef* functions) {
  auto* definition = new PyModuleDef{
      PyModuleDef_HEAD_INIT, name, nullptr, -1, functions, nullptr, nullptr, nullptr, nullptr};
  return PyModule_Create(definition);
}

}  // namespace collc::python

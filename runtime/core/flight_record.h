// What a process leaves behind when a call fails: the error and its last calls, as text that only its user
// can read. COLLC_FLIGHT_RECORDS says where.
#pragma once

#include <string>

namespace collc {

class Context;
struct Membership;

/// It needs the context's lock. A further line for the error, which says where the record is.
///
/// It also tells the peers in other teams, who will wonder why this process leaves.
std::string record_failure(Context& context, const Membership& team, std::string_view error);

/// For a program that is about to have its launcher kill the job: all processes write their records first.
void record_end_of_job(std::string_view cause);
/// Tells others that the job ends, and writes this process's record, once. It needs the context's lock.
std::string pass_on_end_of_job(Context& context, std::string_view cause);

/// For a front end's own records. It is given the folder of ours, which may be empty. It runs with the
/// context's lock, on any thread, and must not throw.
using RecordWriter = void (*)(const char* folder);
void write_with_flight_records(RecordWriter writer);

}  // namespace collc

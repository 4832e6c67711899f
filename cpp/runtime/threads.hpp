// Threads that live for one call, so that a forked child inherits no pool and no lock.
#pragma once

#include <cstddef>
#include <functional>

namespace overallprior {

int thread_limit();
void set_thread_limit(int limit);

// `check` throws if the user has asked to stop. Set once, before any kernel runs.
void set_interrupt_check(void (*check)());

// Calls body(begin, end) on consecutive chunks of `chunk` items that cover [0, count).
//
// The chunks do not depend on the thread limit, so neither do results. A thread costs about 20 µs
// to start: aim for 50 µs to 10 ms of work a chunk. The calling thread checks for an interrupt
// between chunks, and the first exception is rethrown once all threads have stopped.
void parallel_for(std::size_t count, std::size_t chunk,
                  const std::function<void(std::size_t, std::size_t)>& body);

}  // namespace overallprior

#include "runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace overallprior {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds interrupt_period{50};

std::atomic<int> current_limit{1};
void (*interrupt_check)() = nullptr;

}  // namespace

int thread_limit() { return current_limit; }
void set_thread_limit(int limit) { current_limit = limit; }
void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void parallel_for(std::size_t count, std::size_t chunk,
                  const std::function<void(std::size_t, std::size_t)>& body) {
  if (count <= chunk) {
    if (count > 0) body(0, count);
    return;
  }
  std::atomic<std::size_t> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;

  const auto work = [&](bool is_caller) {
    auto last_check = Clock::now();
    try {
      while (!failed) {
        const std::size_t begin = next.fetch_add(chunk);
        if (begin >= count) break;
        body(begin, std::min(begin + chunk, count));
        if (is_caller && interrupt_check != nullptr &&
            Clock::now() - last_check > interrupt_period) {
          interrupt_check();
          last_check = Clock::now();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  const std::size_t threads =
      std::min(static_cast<std::size_t>(thread_limit()), (count + chunk - 1) / chunk);
  std::vector<std::thread> workers;
  workers.reserve(threads - 1);
  while (workers.size() + 1 < threads) {
    try {
      workers.emplace_back(work, false);
    } catch (const std::system_error&) {
      break;  // The system has no more threads to give; those running finish the job.
    }
  }
  work(true);
  for (std::thread& worker : workers) worker.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace overallprior

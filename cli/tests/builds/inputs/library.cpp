// Containers, strings, regular expressions, threads, exceptions and a coroutine, all from the standard library.
#include <algorithm>
#include <condition_variable>
#include <coroutine>
#include <deque>
#include <functional>
#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <regex>
#include <sstream>
#include <thread>
#include <unordered_map>
#include <variant>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
struct Named {
    std::string name = "square";
    virtual ~Named() = default;
};
struct Square : Named, virtual Shape {
    double area() const override { return 2.5 * 2.5; }
};

struct Counter {
    struct promise_type {
        int value;
        Counter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(int next) { return value = next, std::suspend_always{}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
};

static Counter squares() {
    for (int root = 1; root < 4; root++) co_yield root * root;
}

static thread_local std::vector<int> seen{1};

static int sum_in_threads() {
    std::mutex lock;
    std::deque<int> sums;
    std::vector<std::thread> threads;
    for (int count = 1; count <= 4; count++)
        threads.emplace_back([&, count] {
            seen.resize(count * 100, count);
            std::lock_guard guard(lock);
            sums.push_back(std::accumulate(seen.begin(), seen.end(), 0));
        });
    for (auto &thread : threads) thread.join();
    return std::accumulate(sums.begin(), sums.end(), 0);
}

int main() {
    const std::string text = "b=20, a=1, c=300";
    const std::regex pair(R"((\w)=(\d+))");
    std::map<std::string, int> sorted;
    for (std::sregex_iterator match(text.begin(), text.end(), pair), end; match != end; ++match)
        sorted[(*match)[1]] = std::stoi((*match)[2]);
    const std::unordered_map<std::string, int> hashed(sorted.begin(), sorted.end());
    for (const auto &[name, value] : sorted) std::cout << name << value + hashed.at(name) << ' ';

    const std::shared_ptr<Shape> shape = std::make_shared<Square>();
    std::cout << dynamic_cast<Named &>(*shape).name << std::setprecision(3) << shape->area() << ' ';
    std::cout << sum_in_threads() << ' ';

    const Counter counter = squares();
    for (counter.handle(); !counter.handle.done(); counter.handle()) std::cout << counter.handle.promise().value;
    counter.handle.destroy();

    const std::function<void()> failures[] = {
        [&] { hashed.at("absent"); },
        [] { std::regex("("); },
        [] { std::get<int>(std::variant<int, std::string>("text")); },
        [] { std::async(std::launch::async, [] { throw 7; }).get(); },
    };
    for (const auto &fail : failures) {
        try {
            fail();
        } catch (const std::logic_error &) {
            std::cout << " logic";
        } catch (const std::exception &) {
            std::cout << " other";
        } catch (int number) {
            std::cout << ' ' << number;
        }
    }
}

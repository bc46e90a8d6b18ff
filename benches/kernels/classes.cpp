// C++ in which most calls may throw, and some do.

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernel.h"

struct Guard {
  uint64_t &total;
  uint64_t amount;
  ~Guard() { total += amount; }
};

OPAQUE uint64_t checked(uint64_t number, uint64_t period) {
  if ((number & period) == period) throw std::range_error("out of range");
  return number * 3;
}

OPAQUE uint64_t guarded(uint64_t &total, uint64_t number, uint64_t period) {
  Guard outer{total, number};
  uint64_t first = checked(number, period);
  Guard middle{total, first};
  uint64_t second = checked(first & ~1, period);
  Guard inner{total, second};
  return checked((first + second) & ~1, period);
}

static uint64_t try_often(uint64_t rounds, uint64_t period) {
  uint64_t total = 0, sum = 0, failures = 0;
  for (uint64_t round = 0; round < rounds; round++) {
    try {
      sum += guarded(total, round, period);
    } catch (const std::range_error &) {
      failures++;
    }
  }
  return total + sum + failures;
}

static uint64_t rare_throws(int scale) { return try_often(12000ULL * scale, 0xfffff); }
static uint64_t many_throws(int scale) { return try_often(60ULL * scale, 1); }

static uint64_t checked_indexes(int scale) {
  std::vector<std::vector<int>> table(40, std::vector<int>(40, 1));
  uint64_t total = 0;
  for (int round = 0; round < 40 * scale; round++) {
    try {
      for (size_t row = 1; row < 40 + (round == 20); row++)
        for (size_t column = 1; column < 40; column++)
          table.at(row).at(column) = (table.at(row - 1).at(column) + table.at(row).at(column - 1) + round) & 1023;
    } catch (const std::out_of_range &) {
      total++;
    }
    total += table[39][39];
  }
  return total;
}

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {}
  double area() const override { return side * side; }
};

struct Circle : Shape {
  double radius;
  explicit Circle(double radius) : radius(radius) {}
  double area() const override { return 3.14 * radius * radius; }
};

static uint64_t virtual_calls(int scale) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int at = 0; at < 100; at++) shapes.emplace_back(at % 3 ? static_cast<Shape *>(new Square(at)) : new Circle(at));
  double total = 0;
  for (int round = 0; round < 300 * scale; round++)
    for (const auto &shape : shapes) total += shape->area();
  return total;
}

struct Parser {
  const char *at;

  OPAQUE long term() {
    if (*at == '(') {
      at++;
      long inner = sum();
      if (*at++ != ')') throw std::runtime_error("a bracket is missing");
      return inner;
    }
    std::string digits;
    while (*at >= '0' && *at <= '9') digits += *at++;
    if (digits.empty()) throw std::runtime_error("a number is missing before " + std::string(at));
    long number = 0;
    for (char digit : digits) number = number * 10 + digit - '0';
    return number;
  }

  long sum() {
    long total = term();
    while (*at == '+' || *at == '-') total += *at++ == '+' ? term() : -term();
    return total;
  }
};

static uint64_t parser(int scale) {
  uint64_t total = 0;
  for (int round = 0; round < 700 * scale; round++) {
    try {
      total += Parser{round % 1000 == 500 ? "1+(2+" : "12+(345-6789)+((1-22)+333)-4444+(55555-(6+77))"}.sum();
    } catch (const std::runtime_error &error) {
      total += strlen(error.what());
    }
  }
  return total;
}

static uint64_t containers(int scale) {
  uint32_t state = 1;
  uint64_t total = 0;
  for (int round = 0; round < 2 * scale; round++) {
    std::map<uint32_t, int> counts;
    std::vector<std::pair<int, uint32_t>> ranked;
    for (int at = 0; at < 600; at++) counts[next_random(&state) % 200]++;
    for (auto [key, count] : counts) ranked.emplace_back(count, key);
    std::sort(ranked.begin(), ranked.end());
    total += ranked.back().second;
  }
  return total;
}

MAIN(KERNEL(rare_throws), KERNEL(many_throws), KERNEL(checked_indexes), KERNEL(virtual_calls), KERNEL(parser),
     KERNEL(containers))

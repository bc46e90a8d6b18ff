// The standard library as programs use it, where nearly every operation is a stack of small calls.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <string>
#include <unordered_map>
#include <vector>

static std::uint64_t state = 1;

static std::uint32_t random_below(std::uint32_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

struct Record {
  std::uint32_t key;
  double weight;
};

static std::uint64_t sort_records() {
  std::vector<Record> records;
  for (int i = 0; i < 600000; i++) records.push_back({random_below(1 << 30), i * 0.5});
  std::sort(records.begin(), records.end(), [](const Record &a, const Record &b) { return a.key < b.key; });
  return std::accumulate(records.begin(), records.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const Record &record) { return sum * 31 + record.key; });
}

static std::uint64_t count_words() {
  std::unordered_map<std::string, int> counts;
  for (int i = 0; i < 1000000; i++) {
    std::string word;
    for (std::uint32_t length = 1 + random_below(4); length > 0; length--) word += char('a' + random_below(8));
    counts[word]++;
  }
  std::map<int, std::vector<std::string>> by_count;
  for (const auto &[word, count] : counts) by_count[count].push_back(word);
  return by_count.size() * 1000 + by_count.begin()->second.size();
}

static std::uint64_t shortest_paths() {
  using Edge = std::pair<int, int>;
  std::vector<std::vector<Edge>> graph(5000);
  for (auto &edges : graph)
    for (int i = 0; i < 8; i++) {
      int length = random_below(100);
      edges.emplace_back(length, random_below(graph.size()));
    }
  std::uint64_t sum = 0;
  for (int start = 0; start < 40; start++) {
    std::vector<std::optional<int>> distances(graph.size());
    std::priority_queue<Edge, std::vector<Edge>, std::greater<>> waiting;
    waiting.emplace(0, start);
    while (!waiting.empty()) {
      auto [distance, node] = waiting.top();
      waiting.pop();
      if (distances[node]) continue;
      distances[node] = distance;
      sum += distance;
      for (auto [length, next] : graph[node])
        if (!distances[next]) waiting.emplace(distance + length, next);
    }
  }
  return sum;
}

struct Node {
  virtual ~Node() = default;
  virtual std::uint64_t value() const { return 1; }
};

struct Sum : Node {
  std::unique_ptr<Node> left, right;
  Sum(std::unique_ptr<Node> left, std::unique_ptr<Node> right) : left(std::move(left)), right(std::move(right)) {}
  std::uint64_t value() const override { return left->value() * 3 + right->value(); }
};

static std::unique_ptr<Node> tree(int depth) {
  if (depth == 0) return std::make_unique<Node>();
  return std::make_unique<Sum>(tree(depth - 1), tree(depth - 1));
}

static std::uint64_t walk_trees() {
  std::uint64_t sum = 0;
  for (int i = 0; i < 200; i++) sum += tree(12)->value();
  return sum;
}

static std::uint64_t slide_window() {
  std::deque<std::uint32_t> window;
  std::uint64_t sum = 0;
  std::function<void(std::uint32_t)> note = [&](std::uint32_t least) { sum += least; };
  for (int i = 0; i < 3000000; i++) {
    std::uint32_t next = random_below(1000);
    while (!window.empty() && window.back() > next) window.pop_back();
    window.push_back(next);
    if (window.size() > 6) window.pop_front();
    note(window.front());
  }
  return sum;
}

int main() {
  for (auto part : {sort_records, count_words, shortest_paths, walk_trees, slide_window})
    std::printf("%llu\n", static_cast<unsigned long long>(part()));
}

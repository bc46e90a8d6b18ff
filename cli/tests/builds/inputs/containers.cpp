// Containers, streams and an exception that the library throws.
#include <algorithm>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

int main() {
    std::vector<std::string> words{"to", "be", "or", "not", "to", "be"};
    auto counts = std::make_shared<std::map<std::string, long long>>();
    for (const auto &word : words) ++(*counts)[word];
    for (const auto &entry : *counts) std::cout << entry.first << '=' << entry.second << ' ';
    auto shorter = [](const std::string &left, const std::string &right) { return left.size() < right.size(); };
    double longest = std::max_element(words.begin(), words.end(), shorter)->size();
    std::cout << longest << ' ' << longest / counts->size();
    try {
        std::cout << counts->at("question");
    } catch (const std::out_of_range &) {
        std::cout << " missing";
    }
}

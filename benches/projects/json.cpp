// Parses a file again and again.
#include <simdjson.h>

#include <cstdio>

int main(int count, char **words) {
  if (count < 2) return 1;
  simdjson::padded_string text = simdjson::padded_string::load(words[1]);
  simdjson::dom::parser parser;
  size_t members = 0;
  for (int round = 0; round < 1500; round++) members += parser.parse(text).get_object().size();
  std::printf("%zu\n", members);
}

/* Hashes, searches and other integer loops. */

#include "kernel.h"

enum { BYTES = 4096 };
static unsigned char bytes[BYTES];

static void fill_bytes(void) {
  uint32_t state = 1;
  for (int at = 0; at < BYTES; at++) bytes[at] = next_random(&state);
}

#define OVER_BYTES(name, rounds, function)                                              \
  static uint64_t name(int scale) {                                                     \
    fill_bytes();                                                                       \
    uint64_t total = 0;                                                                 \
    for (int round = 0; round < rounds * scale; round++) total += function(bytes, BYTES - round % 8); \
    return total;                                                                       \
  }

OPAQUE uint32_t times_33(const unsigned char *text, int length) {
  uint32_t hash = 17;
  for (int at = 0; at < length; at++) {
    hash = hash * 33 + text[at];
    hash ^= hash >> 13;
  }
  return hash;
}
OVER_BYTES(string_hash, 14, times_33)

OPAQUE uint32_t times_small(const unsigned char *text, int length) {
  uint32_t hash = 0;
  for (int at = 0; at + 3 < length; at += 4)
    hash = (((hash * 31 ^ text[at]) * 10 ^ text[at + 1]) * 25 ^ text[at + 2]) * 17 ^ text[at + 3];
  return hash;
}
OVER_BYTES(small_factors, 20, times_small)

OPAQUE uint32_t crc_by_bits(const unsigned char *text, int length) {
  uint32_t remainder = ~0u;
  for (int at = 0; at < length; at++) {
    remainder ^= text[at];
    for (int bit = 0; bit < 8; bit++) remainder = remainder & 1 ? remainder >> 1 ^ 0xedb88320 : remainder >> 1;
  }
  return remainder;
}
OVER_BYTES(crc, 4, crc_by_bits)

static inline uint32_t rotated(uint32_t word, int by) { return word << by | word >> (32 - by); }

OPAQUE uint32_t mix_blocks(const unsigned char *text, int length) {
  uint32_t a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8;
  for (int at = 0; at + 4 <= length; at += 4) {
    uint32_t word;
    memcpy(&word, text + at, 4);
    uint32_t first = h + (rotated(e, 26) ^ rotated(e, 21) ^ rotated(e, 7)) + (e & f ^ ~e & g) + __builtin_bswap32(word);
    uint32_t second = (rotated(a, 30) ^ rotated(a, 19) ^ rotated(a, 10)) + (a & b ^ a & c ^ b & c);
    h = g, g = f, f = e, e = d + first, d = c, c = b, b = a, a = first + second;
  }
  return a ^ h;
}
OVER_BYTES(block_hash, 35, mix_blocks)

OPAQUE uint32_t count_words(const unsigned char *text, int length) {
  uint32_t words = 0, numbers = 0, lines = 0;
  for (int at = 0; at < length;) {
    unsigned char first = text[at++] & 127;
    if (first >= '0' && first <= '9') {
      uint32_t number = first - '0';
      while (at < length && text[at] >= '0' && text[at] <= '9') number = number * 10 + text[at++] - '0';
      numbers += number;
    } else if ((first | 32) >= 'a' && (first | 32) <= 'z' || first == '_') {
      while (at < length && (text[at] | 32) >= 'a' && (text[at] | 32) <= 'z') at++;
      words++;
    } else if (first == '\n' || first == ';' || first == '\r') {
      lines++;
    }
  }
  return words + numbers * 3 + lines * 5;
}
OVER_BYTES(lexer, 14, count_words)

OPAQUE uint32_t distance_of_halves(const unsigned char *text, int length) {
  static uint16_t row[65];
  for (int column = 0; column <= 64; column++) row[column] = column;
  for (int line = 1; line <= length / 16; line++) {
    int diagonal = row[0]++;
    for (int column = 1; column <= 64; column++) {
      int best = diagonal + ((text[line] & 3) != (text[2048 + column] & 3));
      diagonal = row[column];
      if (diagonal + 1 < best) best = diagonal + 1;
      if (row[column - 1] + 1 < best) best = row[column - 1] + 1;
      row[column] = best;
    }
  }
  return row[64];
}
OVER_BYTES(edit_distance, 4, distance_of_halves)

OPAQUE void quicksort(int *numbers, int low, int high) {
  while (low < high) {
    int pivot = numbers[(low + high) / 2], left = low, right = high;
    while (left <= right) {
      while (numbers[left] < pivot) left++;
      while (numbers[right] > pivot) right--;
      if (left <= right) {
        int moved = numbers[left];
        numbers[left++] = numbers[right];
        numbers[right--] = moved;
      }
    }
    quicksort(numbers, low, right);
    low = left;
  }
}

static uint64_t sort(int scale) {
  static int numbers[2000];
  uint32_t state = 1;
  uint64_t total = 0;
  for (int round = 0; round < scale; round++) {
    for (int at = 0; at < 2000; at++) numbers[at] = next_random(&state);
    quicksort(numbers, 0, 1999);
    total += numbers[1000];
  }
  return total;
}

static uint64_t binary_search(int scale) {
  static uint32_t keys[1024];
  for (uint32_t at = 0; at < 1024; at++) keys[at] = at * at * 16;
  uint32_t state = 1;
  uint64_t total = 0;
  for (long round = 0; round < 3000L * scale; round++) {
    uint32_t wanted = next_random(&state), low = 0, high = 1024;
    while (low < high) {
      uint32_t middle = (low + high) / 2;
      if (keys[middle] < wanted) low = middle + 1;
      else high = middle;
    }
    total += low;
  }
  return total;
}

static uint64_t hash_table(int scale) {
  static struct { uint32_t key, count; } slots[4096];
  uint32_t state = 1;
  uint64_t total = 0;
  for (long round = 0; round < 12000L * scale; round++) {
    uint32_t key = next_random(&state) % 2500 + 1, at = key * 2654435761u >> 20;
    while (slots[at].key != 0 && slots[at].key != key) at = (at + 1) % 4096;
    slots[at].key = key;
    total += slots[at].count++;
  }
  return total;
}

OPAQUE int fibonacci(int number) { return number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2); }

static uint64_t recursion(int scale) {
  uint64_t total = 0;
  for (int round = 0; round < scale; round++) total += fibonacci(21 + round % 2);
  return total;
}

OPAQUE int place_queens(unsigned columns, unsigned rising, unsigned falling, unsigned all) {
  if (columns == all) return 1;
  int found = 0;
  for (unsigned open = all & ~(columns | rising | falling); open; open &= open - 1) {
    unsigned queen = open & -open;
    found += place_queens(columns | queen, (rising | queen) << 1, (falling | queen) >> 1, all);
  }
  return found;
}

static uint64_t queens(int scale) {
  uint64_t total = 0;
  for (int round = 0; round < 2 * scale; round++) total += place_queens(0, 0, 0, (256u << round % 2) - 1);
  return total;
}

static uint64_t sieve(int scale) {
  static char is_crossed[40000];
  uint64_t primes = 0;
  for (int round = 0; round < scale; round++) {
    memset(is_crossed, 0, sizeof is_crossed);
    for (int number = 2; number < 40000 - round % 2; number++) {
      if (is_crossed[number]) continue;
      primes++;
      for (long multiple = 2L * number; multiple < 40000; multiple += number) is_crossed[multiple] = 1;
    }
  }
  return primes;
}

static uint64_t digits(int scale) {
  uint64_t total = 0;
  for (int64_t number = -2500L * scale; number < 2500L * scale; number++) {
    for (int64_t rest = number * 977; rest; rest /= 10) total += rest % 10;
    total += (int)number % 7 + (int)number / 4;
  }
  return total;
}

OPAQUE void multiply_and_add(uint64_t *sum, const uint64_t *factor, uint64_t word, int length) {
  uint64_t carry = 0;
  for (int at = 0; at < length; at++) {
    unsigned __int128 product = (unsigned __int128)factor[at] * word + sum[at] + carry;
    sum[at] = product;
    carry = product >> 64;
  }
  sum[length] = carry;
}

static uint64_t big_numbers(int scale) {
  static uint64_t sum[65], factor[64];
  for (int at = 0; at < 64; at++) factor[at] = 0x9e3779b97f4a7c15 * (at + 1);
  for (long round = 0; round < 1500L * scale; round++) multiply_and_add(sum, factor, sum[7] | round, 64);
  return sum[31];
}

static uint64_t checked_arithmetic(int scale) {
  int64_t total = 1, failures = 0;
  for (int64_t step = 1; step < 50000L * scale; step++) {
    int64_t product;
    if (__builtin_mul_overflow(total, 3, &product) || __builtin_add_overflow(product, step, &total)) total = failures++;
  }
  return total + failures;
}

MAIN(KERNEL(string_hash), KERNEL(small_factors), KERNEL(crc), KERNEL(block_hash), KERNEL(lexer), KERNEL(edit_distance),
     KERNEL(sort), KERNEL(binary_search), KERNEL(hash_table), KERNEL(recursion), KERNEL(queens), KERNEL(sieve),
     KERNEL(digits), KERNEL(big_numbers), KERNEL(checked_arithmetic))

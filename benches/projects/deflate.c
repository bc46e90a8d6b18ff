// Compresses a file, and restores it more often, as programs do.
#include <libdeflate.h>
#include <stdio.h>

int main(int count, char **words) {
  static char text[1 << 20], packed[1 << 21];
  FILE *file = count > 1 ? fopen(words[1], "rb") : NULL;
  if (!file) return 1;
  size_t length = fread(text, 1, sizeof text, file), size = 0;
  struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(6);
  struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
  for (int round = 0; round < 40; round++) {
    size = libdeflate_gzip_compress(compressor, text, length, packed, sizeof packed);
    for (int again = 0; again < 10; again++)
      if (libdeflate_gzip_decompress(decompressor, packed, size, text, length, NULL)) return 1;
  }
  printf("%zu %x\n", size, libdeflate_adler32(1, text, length));
}

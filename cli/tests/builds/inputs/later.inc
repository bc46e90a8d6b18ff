EXPRESSION(unsigned long long, _addcarry_u64(a & 3, a, b, &a) + _subborrow_u64(b & 1, a, b, &b) + a * b)
EXPRESSION(unsigned, _addcarry_u32(a & 3, a, b, &a) + _subborrow_u32(b & 1, a, b, &b) + a * b)

#ifdef __SSE4_1__
EXPRESSION(__m128, _mm_round_ss(_mm_round_ps(a, 9), b, 10))
EXPRESSION(__m128d, _mm_round_sd(_mm_round_pd(a, 11), b, 8))
#endif

#ifdef __AES__
EXPRESSION(__m128i, _mm_aeskeygenassist_si128(a, 27))
#endif

#ifdef __PCLMUL__
EXPRESSION(__m128i, _mm_clmulepi64_si128(a, b, 0x10))
#endif

#ifdef __SHA__
EXPRESSION(__m128i, _mm_sha1rnds4_epu32(a, b, 2))
#endif

#ifdef __AVX2__
EXPRESSION(__m256i, _mm256_alignr_epi8(_mm256_permute4x64_epi64(a, 0x93), _mm256_permute2x128_si256(a, b, 0x21), 5))
#endif

#ifdef __VPCLMULQDQ__
EXPRESSION(__m256i, (_mm256_zeroupper(), _mm256_clmulepi64_epi128(a, b, 1)))
#endif

#ifdef __AVX__
EXPRESSION(__m128i, _mm_alignr_epi8(a, b, 5) + _mm_blend_epi16(a, b, 0x35) + _mm_mpsadbw_epu8(a, b, 3))
EXPRESSION(__m128i, _mm_insert_epi8(a, _mm_extract_epi8(b, 7), 9) + _mm_insert_epi64(a, _mm_extract_epi32(b, 3), 1))
EXPRESSION(__m128, _mm_insert_ps(_mm_blend_ps(a, b, 6), b, 0x92))
EXPRESSION(__m128, _mm_dp_ps(a, b, 0x71))
EXPRESSION(__m128, _mm_cmp_ps(a, b, _CMP_GE_OQ))
EXPRESSION(__m128i, _mm_cmpistrm(a, b, 0x44) + _mm_cmpestrm(a, 5, b, 9, 0x0c))
EXPRESSION(__m128i, _mm_cmpistri(a, b, 8) + 32 * _mm_cmpistrc(a, b, 0) + 64 * _mm_cmpestrz(a, 3, b, 7, 0) + 128 * _mm_cmpestri(a, 16, b, 9, 0x14))
EXPRESSION(__m256, _mm256_shuffle_ps(_mm256_permute2f128_ps(a, b, 0x21), b, 0x9c))
EXPRESSION(__m256, _mm256_blend_ps(_mm256_permute_ps(a, 0x1b), _mm256_round_ps(b, 9), 0xa6))
EXPRESSION(__m256, _mm256_insertf128_ps(a, _mm256_extractf128_ps(b, 1), 0))
EXPRESSION(__m256, _mm256_cmp_ps(a, b, _CMP_NGT_UQ))
EXPRESSION(__m256d, _mm256_shuffle_pd(a, _mm256_permute_pd(b, 6), 9))
EXPRESSION(__m256i, _mm256_insert_epi16(a, _mm256_extract_epi8(b, 21), 11))
#endif

#ifdef __AVX2__
EXPRESSION(__m256i, _mm256_alignr_epi8(a, _mm256_permute2x128_si256(b, a, 0x21), 13))
EXPRESSION(__m256i, _mm256_permute4x64_epi64(a, 0x93) ^ _mm256_shuffle_epi32(b, 0x1e) ^ _mm256_shufflehi_epi16(a, 0x4b))
EXPRESSION(__m256i, _mm256_slli_si256(a, 3) ^ _mm256_srli_si256(b, 11) ^ _mm256_blend_epi16(a, b, 0x59) ^ _mm256_blend_epi32(a, b, 0x72))
EXPRESSION(__m256i, _mm256_mpsadbw_epu8(a, b, 0x2d))
EXPRESSION(__m256i, _mm256_i32gather_epi32((int *)memory, a & _mm256_set1_epi32(7), 4) + _mm256_mask_i64gather_epi64(a, (long long *)memory, b & 3, a ^ b, 8))
EXPRESSION(__m128i, _mm256_i64gather_epi32((int *)memory, _mm256_set_m128i(a, b) & 7, 2) + (__m128i)_mm_i32gather_pd((double *)memory, a & _mm_set1_epi32(3), 8))
EXPRESSION(__m256, _mm256_cvtps_ph(a, 1) + _mm_cvtps_ph(_mm256_castps256_ps128(b), 3))
#endif

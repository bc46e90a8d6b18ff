EXPRESSION(unsigned long long, _addcarry_u64(a & 3, a, b, &a) + _subborrow_u64(b & 1, a, b, &b) + a * b)
EXPRESSION(unsigned, _addcarry_u32(a & 3, a, b, &a) + _subborrow_u32(b & 1, a, b, &b) + a * b)

// Each section starts by printing the name of its extension.
#ifdef __SSSE3__
puts("ssse3");
FUNCTION(_mm_shuffle_epi8) FUNCTION(_mm_maddubs_epi16) FUNCTION(_mm_mulhrs_epi16) FUNCTION(_mm_hadd_epi16)
FUNCTION(_mm_hadd_epi32) FUNCTION(_mm_sign_epi8) FUNCTION(_mm_sign_epi16) FUNCTION(_mm_sign_epi32)
#endif

#ifdef __SSE4_1__
puts("sse4.1");
FUNCTION(_mm_packus_epi32) FUNCTION(_mm_blendv_epi8) FUNCTION(_mm_blendv_ps) FUNCTION(_mm_blendv_pd)
FUNCTION(_mm_testz_si128) FUNCTION(_mm_testc_si128) FUNCTION(_mm_testnzc_si128)
EXPRESSION(__m128, _mm_round_ss(_mm_round_ps(a, 9), b, 10))
EXPRESSION(__m128d, _mm_round_sd(_mm_round_pd(a, 11), b, 8))
#endif

#ifdef __SSE4_2__
puts("sse4.2");
FUNCTION(_mm_crc32_u8) FUNCTION(_mm_crc32_u16) FUNCTION(_mm_crc32_u32) FUNCTION(_mm_crc32_u64)
#endif

#ifdef __AES__
puts("aes");
FUNCTION(_mm_aesenc_si128) FUNCTION(_mm_aesenclast_si128) FUNCTION(_mm_aesdec_si128) FUNCTION(_mm_aesdeclast_si128)
FUNCTION(_mm_aesimc_si128)
EXPRESSION(__m128i, _mm_aeskeygenassist_si128(a, 27))
#endif

#ifdef __PCLMUL__
puts("pclmul");
EXPRESSION(__m128i, _mm_clmulepi64_si128(a, b, 0x10))
#endif

#ifdef __SHA__
puts("sha");
FUNCTION(_mm_sha1msg1_epu32) FUNCTION(_mm_sha1msg2_epu32) FUNCTION(_mm_sha1nexte_epu32) FUNCTION(_mm_sha256msg1_epu32)
FUNCTION(_mm_sha256msg2_epu32) FUNCTION(_mm_sha256rnds2_epu32)
EXPRESSION(__m128i, _mm_sha1rnds4_epu32(a, b, 2))
#endif

#ifdef __AVX2__
puts("avx2");
FUNCTION(_mm256_shuffle_epi8) FUNCTION(_mm256_maddubs_epi16) FUNCTION(_mm256_mulhrs_epi16) FUNCTION(_mm256_hadd_epi16)
FUNCTION(_mm256_hadd_epi32) FUNCTION(_mm256_sign_epi8) FUNCTION(_mm256_sign_epi16) FUNCTION(_mm256_sign_epi32)
FUNCTION(_mm256_packus_epi32) FUNCTION(_mm256_blendv_epi8) FUNCTION(_mm256_blendv_ps) FUNCTION(_mm256_blendv_pd)
FUNCTION(_mm256_madd_epi16) FUNCTION(_mm256_sad_epu8) FUNCTION(_mm256_mulhi_epi16) FUNCTION(_mm256_mulhi_epu16)
FUNCTION(_mm256_packs_epi16) FUNCTION(_mm256_packs_epi32) FUNCTION(_mm256_packus_epi16) FUNCTION(_mm256_avg_epu8)
FUNCTION(_mm256_avg_epu16) FUNCTION(_mm256_sll_epi16) FUNCTION(_mm256_sll_epi32) FUNCTION(_mm256_sll_epi64)
FUNCTION(_mm256_srl_epi16) FUNCTION(_mm256_srl_epi32) FUNCTION(_mm256_srl_epi64) FUNCTION(_mm256_sra_epi16)
FUNCTION(_mm256_sra_epi32) FUNCTION(_mm256_slli_epi16) FUNCTION(_mm256_srli_epi64) FUNCTION(_mm256_srai_epi32)
FUNCTION(_mm256_min_ps) FUNCTION(_mm256_min_pd) FUNCTION(_mm256_max_ps) FUNCTION(_mm256_max_pd)
FUNCTION(_mm256_movemask_epi8) FUNCTION(_mm256_movemask_ps) FUNCTION(_mm256_movemask_pd) FUNCTION(_mm256_testz_si256)
FUNCTION(_mm256_cmpeq_epi8) FUNCTION(_mm256_add_epi64) FUNCTION(_mm256_mul_epu32) FUNCTION(_mm256_mullo_epi32)
FUNCTION(_mm256_unpackhi_epi8) FUNCTION(_mm256_cvtepu8_epi32) FUNCTION(_mm256_loadu_si256) FUNCTION(_mm256_storeu_si256)
FUNCTION(_mm256_set1_epi8) FUNCTION(_mm256_broadcastsi128_si256) FUNCTION(_mm256_abs_epi16) FUNCTION(_mm256_max_epu32)
EXPRESSION(__m256i, _mm256_alignr_epi8(_mm256_permute4x64_epi64(a, 0x93), _mm256_permute2x128_si256(a, b, 0x21), 5))
#endif

#ifdef __VPCLMULQDQ__
puts("vpclmulqdq");
EXPRESSION(__m256i, (_mm256_zeroupper(), _mm256_clmulepi64_epi128(a, b, 1)))
#endif

// Compiler attributes that the evaluator depends on.
#pragma once

// Straight-line code is fast only once every step is inlined. Unoptimised builds would get huge stack frames from it.
#ifdef __OPTIMIZE__
#define CONSTGRAD_INLINE [[gnu::always_inline]] inline
#else
#define CONSTGRAD_INLINE inline
#endif

#define CONSTGRAD_COLD [[gnu::cold, gnu::noinline]]

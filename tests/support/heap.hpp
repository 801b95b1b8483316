// Replaces glibc's malloc and its like, to count allocations and to make one fail. Eigen calls malloc itself, so
// replacing operator new would not do. Only one file of a program may include this.
#pragma once
#include <cerrno>
#include <cstdlib>

#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SANITIZER_OWNS_MALLOC
#endif
#elif defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SANITIZER_OWNS_MALLOC
#endif

#if defined(__GLIBC__) && !defined(SANITIZER_OWNS_MALLOC)
#define HEAP_IS_WATCHED

namespace test::heap {

// They are volatile, as the compiler takes it that malloc changes no variable.
inline volatile long allocations = 0;
inline volatile long live = 0;       ///< the blocks that have not been freed
inline volatile long countdown = 0;  ///< the allocation that takes it from 1 to 0 fails

void* counted(const auto& allocate) {
  countdown = countdown - 1;
  if (countdown == 0) return nullptr;
  allocations = allocations + 1;
  live = live + 1;
  return allocate();
}

inline void count_release(const void* block) {
  if (block != nullptr) live = live - 1;
}

}  // namespace test::heap

// NOLINTBEGIN(bugprone-reserved-identifier,misc-definitions-in-headers): glibc's own names
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);
void __libc_free(void*);

void* malloc(std::size_t size) noexcept {
  return test::heap::counted([&] { return __libc_malloc(size); });
}
void* calloc(std::size_t count, std::size_t size) noexcept {
  return test::heap::counted([&] { return __libc_calloc(count, size); });
}
void* realloc(void* old, std::size_t size) noexcept {
  return test::heap::counted([&] {
    test::heap::count_release(old);
    return __libc_realloc(old, size);
  });
}
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return test::heap::counted([&] { return __libc_memalign(alignment, size); });
}
// An aligned `new` calls this in some builds of libstdc++.
int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block == nullptr ? ENOMEM : 0;
}
void free(void* block) noexcept {
  test::heap::count_release(block);
  __libc_free(block);
}
}
// NOLINTEND(bugprone-reserved-identifier,misc-definitions-in-headers)
#endif

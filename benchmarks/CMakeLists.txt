set(flags -O3 -DNDEBUG)
list(JOIN flags "\n" lines)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/flags.txt" "${lines}\n")  # report.py times the compiler with these

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(benchmark_${name} "${source}")
  set_target_properties(benchmark_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(benchmark_${name} PRIVATE constgrad_development benchmark::benchmark)
  target_compile_options(benchmark_${name} PRIVATE ${flags})
endforeach()

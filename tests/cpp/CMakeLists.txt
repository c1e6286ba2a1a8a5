find_package(Catch2 REQUIRED)

add_executable(dropcast_tests
  allocator_test.cpp api_test.cpp cache_test.cpp cast_test.cpp forks_test.cpp lookup_test.cpp
  loss_scale_test.cpp model_maths_test.cpp options_test.cpp promotion_test.cpp scalars_test.cpp training_test.cpp
  unscale_test.cpp user_rules_test.cpp)
target_link_libraries(dropcast_tests PRIVATE
  dropcast::dropcast dropcast_hooks dropcast_policies dropcast_kernels dropcast::torch)
if(Catch2_VERSION VERSION_LESS 3)
  target_sources(dropcast_tests PRIVATE catch2_main.cpp)
  set_source_files_properties(catch2_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(dropcast_tests PRIVATE Catch2::Catch2)
else()
  target_link_libraries(dropcast_tests PRIVATE Catch2::Catch2WithMain)
endif()

add_test(NAME dropcast_tests COMMAND dropcast_tests)

cmake_minimum_required(VERSION 3.20)
project(sample C)
enable_testing()

add_executable(count count.c)

# These end only if all four run at the same time.
foreach(member RANGE 1 4)
  add_test(NAME good_meeting_${member} COMMAND sh -c
    "touch here${member}; until ls here1 here2 here3 here4; do sleep 0.02; done")
  set_tests_properties(good_meeting_${member} PROPERTIES COST 10 TIMEOUT 60)
endforeach()

foreach(lines 1 100 10000 200000)
  add_test(NAME good_output_${lines} COMMAND count ${lines})
  set_tests_properties(good_output_${lines} PROPERTIES PASS_REGULAR_EXPRESSION "line ${lines}\n")
endforeach()

add_test(NAME bad_status COMMAND sh -c "exit 3")
add_test(NAME bad_signal COMMAND sh -c "kill -KILL $$")
add_test(NAME bad_missing COMMAND ./missing)
add_test(NAME bad_slow COMMAND sleep 60)
set_tests_properties(bad_slow PROPERTIES TIMEOUT 0.3)

function(expect actual expected)
  if(NOT actual STREQUAL expected)
    message(FATAL_ERROR "expected '${expected}', got '${actual}'")
  endif()
endfunction()

execute_process(COMMAND seq 100000 COMMAND sort -rn COMMAND sed -n 1p
  OUTPUT_VARIABLE output RESULTS_VARIABLE results)
expect("${output}" "100000\n")
expect("${results}" "0;0;0")

execute_process(COMMAND sh -c "echo out; echo err >&2; exit 7"
  OUTPUT_VARIABLE output ERROR_VARIABLE errors RESULT_VARIABLE result)
expect("${output}|${errors}|${result}" "out\n|err\n|7")

file(WRITE folder/input "some text")
execute_process(COMMAND tr a-z A-Z WORKING_DIRECTORY folder INPUT_FILE input OUTPUT_FILE output)
file(READ folder/output output)
expect("${output}" "SOME TEXT")

execute_process(COMMAND sleep 60 TIMEOUT 0.2 RESULT_VARIABLE result)
expect("${result}" "Process terminated due to timeout")

execute_process(COMMAND ./missing RESULT_VARIABLE result)
expect("${result}" "no such file or directory")

message(STATUS "all as expected")

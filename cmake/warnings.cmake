function(sprat_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         $<$<BOOL:${SPRAT_WERROR}>:-Werror>)
endfunction()

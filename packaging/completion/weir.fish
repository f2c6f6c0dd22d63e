# weir lists the candidates itself when COMP_LINE is set.
function __weir_candidates
    # fish wants the whole word, with any "--flag=" before the value.
    set -l flag (commandline --current-token --cut-at-cursor | string match --regex -- '^--[^=]*=')
    for candidate in (env COMP_LINE=(commandline --current-process --cut-at-cursor) weir)
        printf '%s\n' "$flag$candidate"
    end
end
complete --command weir --no-files --arguments '(__weir_candidates)'

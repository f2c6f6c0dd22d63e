# weir lists the candidates itself when COMP_LINE is set.
complete --command weir --no-files --arguments '(env COMP_LINE=(commandline --current-process --cut-at-cursor) weir)'

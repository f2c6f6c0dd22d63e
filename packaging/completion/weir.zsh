#compdef weir
# weir lists the candidates itself when COMP_LINE is set.
local line="${words[1,CURRENT-1]} $PREFIX"
local -a candidates=(${(f)"$(COMP_LINE=$line weir)"})
compset -P '--*='
compadd -S '' -- ${(M)candidates:#*/}
compadd -- ${candidates:#*/}

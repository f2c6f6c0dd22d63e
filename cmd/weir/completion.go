package main

import (
	"net"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

// completeLine prints the words that may follow, if a shell asks for them through COMP_LINE.
func completeLine(parser *kong.Kong) (asked bool) {
	root, err := kongplete.Command(parser)
	if err != nil {
		panic(err) // a fault in the commands' tags, as in kong.Must
	}
	predictValues(parser.Model.Node, &root)
	completer := complete.New(parser.Model.Name, root)
	completer.Out = parser.Stdout
	return completer.Complete()
}

// predictValues adds what kong's model does not say: which values are files, interfaces or instances.
func predictValues(node *kong.Node, command *complete.Command) {
	files := complete.PredictFiles("*")
	for _, flag := range node.Flags {
		var predictor complete.Predictor
		switch {
		case flag.PlaceHolder == "FILE", flag.PlaceHolder == "PATH":
			predictor = files
		case flag.Name == "interface":
			predictor = complete.PredictFunc(interfaceNames)
		case flag.Name == "instance":
			predictor = complete.PredictFunc(instanceNames)
		default:
			continue
		}
		command.GlobalFlags["--"+flag.Name] = predictor
		if flag.Short != 0 {
			command.GlobalFlags["-"+string(flag.Short)] = predictor
		}
	}
	if len(node.Positional) > 0 {
		command.Args = files
	}
	for _, child := range node.Children {
		if sub, listed := command.Sub[child.Name]; listed {
			predictValues(child, &sub)
			command.Sub[child.Name] = sub
		}
	}
}

func interfaceNames(complete.Args) (names []string) {
	interfaces, _ := net.Interfaces() // a prompt has no place for an error
	for _, device := range interfaces {
		names = append(names, device.Name)
	}
	return names
}

func instanceNames(complete.Args) (names []string) {
	paths, _ := filepath.Glob("/etc/weir/*.toml") // only a bad pattern fails
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".toml"))
	}
	return names
}

package config

import "github.com/weir-shaper/weir/classify"

func readApps(*classify.Rule, *value) error { return nil }

func readUsers(*classify.Rule, *value) error { return nil }

func readUnits(*classify.Rule, *value) error { return nil }

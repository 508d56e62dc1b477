package bench

import "github.com/highwater-log/highwater/bench/internal/suite"

// SettingNames lists the harness, topic and broker settings that Options.Set and Options.Sweep take.
func SettingNames() []string { return suite.SettingNames() }

package up

import (
	"fmt"
	"strings"

	"rocelab/lab/internal/host/words"
)

// Environment gives the lab's name and hosts as NAME=VALUE, for a command to
// inherit. It fails where two hosts would have the same variables.
func (l *Lab) Environment() ([]string, error) {
	var names []string
	env, owners := []string{words.LabVariable + l.name}, map[string]string{}
	for _, h := range l.hosts {
		prefix := words.HostPrefix + strings.Map(variableRune, h.Name) + "_"
		if other, taken := owners[prefix]; taken {
			return nil, fmt.Errorf("hosts %s and %s would both be %s... in the command's environment; rename one", other, h.Name, prefix)
		}
		owners[prefix], names = h.Name, append(names, h.Name)
		env = append(env, prefix+words.IPv4Ending+h.IPv4.String())
		if h.IPv6.IsValid() {
			env = append(env, prefix+words.IPv6Ending+h.IPv6.String())
		}
		if h.Netns != "" {
			env = append(env, prefix+words.NetnsEnding+h.Netns)
		}
		if h.Interface != "" {
			env = append(env, prefix+words.InterfaceEnding+h.Interface)
		}
	}
	return append(env, words.HostsVariable+strings.Join(names, " ")), nil
}

func variableRune(r rune) rune {
	switch {
	case r >= 'a' && r <= 'z':
		return r - 'a' + 'A'
	case r >= 'A' && r <= 'Z', r >= '0' && r <= '9':
		return r
	}
	return '_'
}

package netdev

import "rocelab/dataplane/xsk"

// sharedUMEM has room for the sockets of all the interfaces, or is nil where they should each have their own.
func sharedUMEM(interfaces []Interface, options Options) *xsk.UMEM {
	var sockets []xsk.Options
	kinds := map[string]bool{}
	for _, i := range interfaces {
		err := i.Namespace.Do(func() error {
			link, err := findLink(i.Name)
			if err != nil {
				return err
			}
			sockets = append(sockets, socketSizes(countQueues(link.Attrs().Index), link.Attrs().MTU, options.Frames)...)
			if d := driverOf(link); d.virtual {
				kinds["virtual"] = true
			} else {
				kinds[d.name] = true
			}
			return nil
		})
		if err != nil {
			return nil // opening it will say what is wrong
		}
	}
	// The sockets of a UMEM are all in one mode, so a driver without zero-copy would cost the others theirs.
	if len(kinds) > 1 {
		return nil
	}
	return xsk.NewUMEM(options.Kept, sockets...)
}

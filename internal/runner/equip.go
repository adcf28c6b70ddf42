package runner

import "podium/internal/agent"

// equip gives an agent that is about to start the project's own skills and MCP servers.
func (r *Runner) equip(launch *agent.Launch, role role) (err error) {
	cell, skills := role.cell, ".agents/skills"
	if role.kind == "claude" {
		skills = ".claude/skills"
	}
	if err = r.Project.CopySkills(cell.Workflow, cell.Workspace, cell.Home(), skills); err == nil {
		launch.Servers, err = r.Project.Servers(cell.Workflow, func() []string { return cell.Hook("").Env })
	}
	if err != nil {
		return agent.StartFault(err)
	}
	return nil
}

UPDATE event_log SET stop = (SELECT current_stop FROM history WHERE seq = verdict)
WHERE action IN ('follow', 'move_stop') AND stop IS NULL;

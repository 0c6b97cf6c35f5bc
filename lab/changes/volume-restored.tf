# A volume is replaced by one that is made from its snapshot
resource "aws_ebs_volume" "old" {
  count             = local.before ? 1 : 0
  availability_zone = "eu-west-1a"
  size              = 1
}

resource "aws_ebs_snapshot" "this" {
  volume_id = local.before ? aws_ebs_volume.old[0].id : "unchanged"
  lifecycle { ignore_changes = [volume_id] }
}

resource "aws_ebs_volume" "new" {
  count             = local.before ? 0 : 1
  availability_zone = "eu-west-1b"
  snapshot_id       = aws_ebs_snapshot.this.id
}

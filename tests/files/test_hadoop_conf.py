"""Hadoop's XML files."""

import pytest


def properties(**values):
    return "".join(f"<property><name>{key.replace('_', '.')}</name>{rest}</property>" for key, rest in values.items())


def test_the_files_are_read_under_sparks_own_settings(start, tmp_path, monkeypatch):
    core = properties(
        fixed="<value>core</value><final>true</final>",
        base="<value>/${env.ZONE:-none}/${env.MISSING:-none}</value>",
        built="<value>${base}/${given}</value>",
        given="<value>file</value>",
    )
    include = '<include xmlns="http://www.w3.org/2001/XInclude" href="more.xml"/>'
    (tmp_path / "core-site.xml").write_text(f"\ufeff<configuration>{core}{include}</configuration>", "utf-8")
    (tmp_path / "more.xml").write_text(f"<configuration>{properties(more='<value>é</value>')}</configuration>", "utf-8")
    (tmp_path / "hdfs-site.xml").write_text(f"<configuration>{properties(fixed='<value>x</value>')}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    monkeypatch.setenv("ZONE", "east")
    conf = start(spark_hadoop_given="spark")._jsc.hadoopConfiguration()
    assert [*map(conf.get, ["fixed", "built", "given", "more"])] == ["core", "/east/none/spark", "spark", "é"]


def test_a_broken_file_is_named(start, tmp_path, monkeypatch):
    (tmp_path / "core-site.xml").write_text("<configuration><property>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    with pytest.raises(Exception, match=r"core-site\.xml"):
        start()


def test_yarn_says_what_it_lacks(start, tmp_path, monkeypatch):
    for name in ("HADOOP_CONF_DIR", "YARN_CONF_DIR", "JAVA_HOME"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(RuntimeError, match="HADOOP_CONF_DIR"):
        start("yarn")
    for name in ("HADOOP_CONF_DIR", "XDG_CACHE_HOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(RuntimeError, match="pyspk cluster yarn-jar"):
        start("yarn")
